package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/goccy/go-json"

	"trimset.dev/trimset/bench/rig"
)

const importOptions = 10

// writeAnswers writes a classifier's answers to six digits. Three in ten are exactly
// 1 and have no reference, so the file has the heavy ties that a vendor's has.
func writeAnswers(w io.Writer, rows int) {
	random := rand.New(rand.NewPCG(1, 2))
	fmt.Fprint(w, "external_ref,label")
	for i := range importOptions {
		fmt.Fprintf(w, ",prob_c%d", i)
	}
	for row := range rows {
		label, ref, sum := random.IntN(importOptions), "", 1.0
		var p [importOptions]float64
		p[label] = 1
		if row%10 >= 3 {
			ref = fmt.Sprint("case-", row)
			for i := range p {
				more := random.ExpFloat64() * random.Float64() / 4
				p[i], sum = p[i]+more, sum+more
			}
		}
		fmt.Fprintf(w, "\n%s,c%d", ref, label)
		for _, v := range p {
			fmt.Fprintf(w, ",%.6g", v/sum)
		}
	}
}

// writeLabels writes a late label for each reference of writeAnswers.
func writeLabels(w io.Writer, rows int) {
	fmt.Fprintln(w, "external_ref,label")
	for row := range rows {
		if row%10 >= 3 {
			fmt.Fprintf(w, "case-%d,c%d\n", row, row%importOptions)
		}
	}
}

// benchImport imports a file, the same again, and late labels for it. Each comes by standard input from a file.
func benchImport(ctx context.Context, o options) error {
	dir, err := os.MkdirTemp("", "trimset-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	g, err := rig.Start(ctx, rig.Config{
		Binary: o.trimset, DataDir: filepath.Join(dir, "data"), Upstream: "http://127.0.0.1:1", Env: []string{"TRIMSET_CPU_PROFILE=" + o.profile},
	})
	if err != nil {
		return err
	}
	defer g.Close()

	answers := []string{"import", "-", "--question", "class", "--model", "m"}
	for i, step := range []importStep{
		{"first", answers, writeAnswers, importCounts{Stored: o.fileRows}},
		{"again", answers, writeAnswers, importCounts{Duplicates: o.fileRows}},
		{"outcomes", []string{"outcomes", "import", "-", "--question", "class"}, writeLabels, importCounts{Matched: o.fileRows - (o.fileRows/10*3 + min(o.fileRows%10, 3))}},
	} {
		if i > 0 && o.only != "" && !slices.Contains(strings.Split(o.only, ","), step.name) {
			continue
		}
		if err := step.run(ctx, g, filepath.Join(dir, "file.csv"), o.fileRows); err != nil {
			return fmt.Errorf("%s: %w", step.name, err)
		}
	}
	if stored, err := g.Count(ctx, "model_requested = 'import'"); err != nil || stored != o.fileRows {
		return errors.Join(err, fmt.Errorf("the table has %d of %d rows", stored, o.fileRows))
	}
	return g.Stop()
}

type importCounts struct{ Stored, Duplicates, Matched int }

type importStep struct {
	name  string
	args  []string
	write func(io.Writer, int)
	want  importCounts
}

func (s importStep) run(ctx context.Context, g *rig.Gateway, path string, rows int) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	defer file.Close()
	text := bufio.NewWriter(file)
	s.write(text, rows)
	errWrite := text.Flush()
	_, errSeek := file.Seek(0, io.SeekStart)
	engine, errEngine := g.EnginePID()
	before, err := cpuTimes(g.PID(), engine)
	if err := errors.Join(errWrite, errSeek, errEngine, err); err != nil {
		return err
	}

	cmd := g.Command(ctx, append(s.args, "--json")...)
	cmd.Env, cmd.Stdin, cmd.Stderr = append(cmd.Env, "TRIMSET_URL="+g.URL, "TRIMSET_KEY="+g.AdminKey), file, os.Stderr
	start := time.Now()
	out, err := cmd.Output()
	took := time.Since(start)
	if err != nil {
		return err
	}
	var got importCounts
	after, err := cpuTimes(g.PID(), engine)
	if err := errors.Join(err, json.Unmarshal(out, &got)); err != nil {
		return err
	}
	if got != s.want {
		return fmt.Errorf("the counts are %+v, and should be %+v", got, s.want)
	}
	state := cmd.ProcessState
	_, gatewayPeak := resident(g.PID())
	_, enginePeak := resident(engine)
	fmt.Printf("%-8s %d rows in %.1f s. CPU: command %.1f s, gateway %.1f s, engine %.1f s. Peak: command %d MB, gateway %d MB, engine %d MB\n",
		s.name, got.Stored+got.Duplicates+got.Matched, took.Seconds(),
		(state.UserTime() + state.SystemTime()).Seconds(), (after[0] - before[0]).Seconds(), (after[1] - before[1]).Seconds(),
		state.SysUsage().(*syscall.Rusage).Maxrss*1024/1e6, gatewayPeak, enginePeak)
	return nil
}
