package e2e

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"trimset.dev/trimset/bench/mock"
)

// openBrowser returns a tab in which any error, a breach of the security policy included, fails the test.
func openBrowser(t *testing.T, path string) context.Context {
	t.Helper()
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	if os.Geteuid() == 0 { // Chromium will not start as root with its sandbox.
		options = append(options, chromedp.NoSandbox)
	}
	ctx, expire := context.WithTimeout(t.Context(), 5*time.Minute)
	ctx, closeBrowser := chromedp.NewExecAllocator(ctx, options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	messages, listened := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(listened)
		for message, err := range messages {
			if err == nil && message.Type != chromedp.ConsoleDebug {
				t.Errorf("the browser reports: %v", message)
			}
		}
	}()
	t.Cleanup(func() { closeTab(); closeBrowser(); expire(); <-listened })
	return ctx
}

func TestConsoleInABrowserFromLoginToALabel(t *testing.T) {
	path, err := exec.LookPath(cmp.Or(os.Getenv("TRIMSET_TEST_BROWSER"), "chromium"))
	if err != nil {
		t.Skip("it needs chromium")
	}
	s := newScene(t, mock.Settings{Miscalibration: 1})
	const questions = `{"spam":{"type":"noul","instructions":"Is this spam?"}}`
	s.teach(questions, 900)

	tab := openBrowser(t, path)
	follow := func(steps ...chromedp.Action[chromedp.Void]) {
		t.Helper()
		_, err := chromedp.RunResponse(tab, steps...)
		check(t, err)
	}
	click := func(selector string) { t.Helper(); follow(chromedp.Click(chromedp.CSS(selector))) }
	expect := func(selector, want string) {
		t.Helper()
		if text, err := chromedp.Run(tab, chromedp.Text(chromedp.CSS(selector))); err != nil || !strings.Contains(text, want) {
			t.Fatalf("%s shows %q, want %q: %v", selector, text, want, err)
		}
	}

	follow(chromedp.Navigate(s.URL))
	follow(chromedp.SendKeys(chromedp.CSS("#key"), s.AdminKey+kb.Enter))
	click(`header a[href$="/questions"]`)
	click("td a")
	click(`.tabs a[href*="/settings"]`)
	check(t, chromedp.Do(tab, chromedp.SendKeys(chromedp.CSS(`[name$="queue_escalated"]`), "yes")))
	click("[value=save]")
	click(`.tabs a[href*="/policy"]`)
	check(t, chromedp.Do(tab, chromedp.SendKeys(chromedp.CSS(`select[name$="high_means"]`), "block"), chromedp.SetValue(chromedp.CSS("[name=alpha]"), "8")))
	click("[value=compile]")
	s.until("the compile", func() (bool, error) {
		// The page that waits is replaced each second, and a look at it may then fail.
		shown, _ := chromedp.Run(tab, chromedp.Evaluate[bool](`document.readyState === "complete" && !!document.querySelector("#version")`))
		return shown, nil
	})
	expect("#version", "With confidence 95%, at most 8%")
	expect("figure", "Target of 8%")
	click("[value=approve]")
	click("[value=activate]")
	expect("[role=status]", "The policy is active")

	actions := map[string]int{}
	for i := range 200 {
		reply, err := s.Ask(t.Context(), fmt.Appendf(nil, `{"state":"new case %d","questions":%s}`, i, questions))
		check(t, err)
		actions[reply.Action+" "+reply.Source]++
	}
	if actions["ACCEPT policy;v=1"] == 0 || actions["ESCALATE policy;v=1"] == 0 {
		t.Fatalf("the verdicts are %v", actions)
	}
	s.drained()

	click(`header a[href$="/review"]`)
	expect("h2", "waiting for a label")
	// The focus changes no node, so a wait for a selector could miss it.
	s.until("the button to have the focus", func() (bool, error) {
		return chromedp.Run(tab, chromedp.Evaluate[bool](`document.activeElement.value === "next"`))
	})
	follow(chromedp.KeyEvent(kb.Enter))
	expect("h1", "Is this spam?")
	item, err := chromedp.Run(tab, chromedp.Evaluate[string](`location.pathname.split("/").pop()`))
	check(t, err)
	follow(chromedp.KeyEvent("y"))
	follow(chromedp.KeyEvent("s"))
	follow(chromedp.KeyEvent("q"))
	expect("h2", "waiting for a label")
	if got := s.sql("SELECT decision_id, label FROM labeled_decisions WHERE label_source = 'human_review'"); got != item+"\ttrue" {
		t.Errorf("the reviewed decisions are %q, want a yes for %s", got, item)
	}
}
