package e2e

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
)

// openBrowser returns a tab in which any error, a breach of the security policy included, fails the test.
func openBrowser(t *testing.T) context.Context {
	t.Helper()
	path, err := exec.LookPath(cmp.Or(os.Getenv("TRIMSET_TEST_BROWSER"), "chromium"))
	if err != nil {
		return nil
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	if os.Geteuid() == 0 { // Chromium will not start as root with its sandbox.
		options = append(options, chromedp.NoSandbox)
	}
	ctx, expire := context.WithTimeout(t.Context(), 20*time.Minute)
	ctx, closeBrowser := chromedp.NewExecAllocator(ctx, options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	messages, listened := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(listened)
		for message, err := range messages {
			// The browser also reports the status of a form that was refused.
			if err == nil && message.Type != chromedp.ConsoleDebug && !strings.Contains(message.Text, "responded with a status of 4") {
				t.Errorf("the browser reports: %v", message)
			}
		}
	}()
	t.Cleanup(func() { closeTab(); closeBrowser(); expire(); <-listened })
	return ctx
}

// prefix is where a frontProxy serves the gateway.
const prefix = "/trimset"

// A frontProxy is a reverse proxy that strips a prefix and tells the gateway nothing of it.
// A request that leaves the prefix fails the test.
type frontProxy struct {
	url   string
	rival atomic.Pointer[string] // a gateway that is sent the next form too, at the same moment
}

func startFrontProxy(t *testing.T, gateway string) *frontProxy {
	t.Helper()
	to := func(gateway string) http.Handler {
		target, _ := url.Parse(gateway) // The gateway printed it.
		return http.StripPrefix(prefix, httputil.NewSingleHostReverseProxy(target))
	}
	p := new(frontProxy)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasPrefix(r.URL.Path, prefix+"/") {
			t.Errorf("the browser left the prefix, for %s", r.URL)
		}
		var twin sync.WaitGroup
		defer twin.Wait()
		if rival := p.rival.Swap(nil); rival != nil {
			form, _ := io.ReadAll(r.Body) // A form that is cut short is refused.
			again := r.Clone(r.Context())
			r.Body, again.Body = io.NopCloser(bytes.NewReader(form)), io.NopCloser(bytes.NewReader(form))
			twin.Go(func() { to(*rival).ServeHTTP(httptest.NewRecorder(), again) })
		}
		to(gateway).ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	p.url = server.URL + prefix
	return p
}

// A browser is a tab on the console of a scene, for one test.
type browser struct {
	*scene
	tab   context.Context
	front *frontProxy
	peer  string // another gateway on the same database
}

func evaluate[T any](b *browser, format string, args ...any) T {
	b.t.Helper()
	value, err := chromedp.Run(b.tab, chromedp.Evaluate[T](fmt.Sprintf(format, args...)))
	check(b.t, err)
	return value
}

// follow takes steps that load a page, and waits for any job that it follows.
func (b *browser) follow(steps ...chromedp.Action[chromedp.Void]) *browser {
	b.t.Helper()
	_, err := chromedp.RunResponse(b.tab, steps...)
	check(b.t, err)
	b.until("the page", func() (bool, error) {
		// A page that waits is replaced each second, and a look at it may then fail.
		shown, _ := chromedp.Run(b.tab, chromedp.Evaluate[bool](`document.readyState === "complete" && !document.querySelector(".empty[role=status]")`))
		return shown, nil
	})
	return b
}

func (b *browser) open(path string) *browser {
	b.t.Helper()
	return b.follow(chromedp.Navigate(b.front.url + "/console" + path))
}

func (b *browser) reload() *browser {
	b.t.Helper()
	return b.follow(chromedp.Reload())
}

// fill sets the first field of each name, given names and values in turn.
func (b *browser) fill(entries ...string) *browser {
	b.t.Helper()
	for i := 0; i < len(entries); i += 2 {
		evaluate[string](b, `document.getElementsByName(%q)[0].value = %q`, entries[i], entries[i+1])
		b.holds(entries[i], entries[i+1])
	}
	return b
}

func (b *browser) holds(name, want string) *browser {
	b.t.Helper()
	if got := evaluate[string](b, `document.getElementsByName(%q)[0].value`, name); got != want {
		b.t.Fatalf("the field %s holds %q, want %q", name, got, want)
	}
	return b
}

func (b *browser) click(selector string) *browser {
	b.t.Helper()
	if !b.has(selector) {
		b.t.Fatalf("there is no %s in: %s", selector, b.text("body"))
	}
	evaluate[bool](b, `document.querySelector(%q).closest("details")?.toggleAttribute("open", true) ?? true`, selector)
	return b.follow(chromedp.Click(chromedp.CSS(selector)))
}

func (b *browser) press(do string) *browser {
	b.t.Helper()
	return b.click("button[value=" + do + "]")
}

// pressTwice is a double click at its worst: two gateways get the form at once.
func (b *browser) pressTwice(do string) *browser {
	b.t.Helper()
	b.front.rival.Store(&b.peer)
	return b.press(do)
}

func (b *browser) has(selector string) bool {
	b.t.Helper()
	return evaluate[bool](b, `!!document.querySelector(%q)`, selector)
}

// text returns that of all the elements that a selector finds.
func (b *browser) text(selector string) string {
	b.t.Helper()
	all := evaluate[string](b, `[...document.querySelectorAll(%q)].map((e) => e.textContent).join(" ")`, selector)
	return strings.Join(strings.Fields(all), " ")
}

func (b *browser) shows(selector string, texts ...string) *browser {
	b.t.Helper()
	got := b.text(selector)
	for _, want := range texts {
		if !strings.Contains(got, want) {
			b.t.Fatalf("%s shows %q, want %q; the page has: %s", selector, got, want, b.text("main"))
		}
	}
	return b
}

func (b *browser) omits(selector, text string) *browser {
	b.t.Helper()
	if got := b.text(selector); strings.Contains(got, text) {
		b.t.Fatalf("%s shows %q: %s", selector, text, got)
	}
	return b
}

func (b *browser) lacks(selector string) *browser {
	b.t.Helper()
	if b.has(selector) {
		b.t.Fatalf("the page has %s: %s", selector, b.text("main"))
	}
	return b
}

// fitsAPhone fails if any cell, badge or button is off a phone's screen. With
// TRIMSET_TEST_SCREENSHOTS naming a folder, it saves the page there at two widths.
func (b *browser) fitsAPhone(name string) *browser {
	b.t.Helper()
	for _, width := range []int64{360, 1280} {
		check(b.t, chromedp.Do(b.tab, chromedp.EmulateViewport(width, 800)))
		evaluate[bool](b, `dispatchEvent(new Event("resize"))`)
		const outside = `[...document.querySelectorAll("td, .badge, button")].filter((e) => e.checkVisibility() && e.getBoundingClientRect().right > innerWidth).map((e) => e.textContent).join()`
		if lost := evaluate[string](b, "%s", outside); lost != "" {
			b.t.Errorf("%s at %d pixels has off the screen: %s", name, width, lost)
		}
		if dir := os.Getenv("TRIMSET_TEST_SCREENSHOTS"); dir != "" {
			picture, err := chromedp.Run(b.tab, chromedp.FullScreenshot(100))
			check(b.t, err)
			check(b.t, os.WriteFile(filepath.Join(dir, fmt.Sprintf("%s-%d.png", name, width)), picture, 0o600))
		}
	}
	return b
}
