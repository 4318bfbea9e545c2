// Package offline gates a stream of answers with no server: one JSON object a
// line in, one result a line out, in the same order and in bounded memory.
package offline

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"sync"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"trimset.dev/trimset/gate"
)

const maxLineBytes = 8 << 20

// Run writes g's result for each line of in that is not blank. defaults holds
// the caller's default actions by question name. Results are flushed before
// each wait for input, so another program can ask one line at a time.
//
// Run stops at the first line that it cannot read, and names it. The results
// before that line have been written. The first line whose policy is found by
// name alone is noted on warnings.
func Run(out, warnings io.Writer, in io.Reader, g *gate.Gate, defaults map[string]gate.Action) error {
	results := bufio.NewWriterSize(out, 64<<10)
	lines := bufio.NewScanner(transform.NewReader(flushFirst{in, results}, unicode.BOMOverride(transform.Nop)))
	lines.Buffer(nil, maxLineBytes)

	number := 1
	warn := sync.OnceFunc(func() {
		fmt.Fprintf(warnings, "trimset: warning: the policy for line %d was found by name alone, so a new wording would not be noticed; add question_def\n", number)
	})
	var err error
	for ; lines.Scan(); number++ {
		if err = decide(results, bytes.TrimSpace(lines.Bytes()), g, defaults, warn); err != nil {
			break
		}
	}
	if err := results.Flush(); err != nil {
		return fmt.Errorf("write results: %w", err)
	}
	if lines.Err() != nil { // It explains a line that was cut short.
		err = lines.Err()
	}
	switch {
	case errors.Is(err, bufio.ErrTooLong):
		return fmt.Errorf("line %d is longer than %d MiB", number, maxLineBytes>>20)
	case err != nil:
		return fmt.Errorf("line %d: %w", number, err)
	}
	return nil
}

func decide(w io.Writer, text []byte, g *gate.Gate, defaults map[string]gate.Action, warnByName func()) error {
	if len(text) == 0 {
		return nil
	}
	call, err := readCall(text, g)
	if err != nil {
		return err
	}
	call.Default = defaults[call.Name]
	verdict := g.Decide(call)
	if call.Question == nil && verdict.PolicyFingerprint != "" {
		warnByName()
	}
	result, err := verdict.MarshalJSON()
	if err != nil {
		return err
	}
	_, err = w.Write(append(result, '\n'))
	return err
}

// flushFirst flushes the output before each read, since a read may block.
type flushFirst struct {
	in  io.Reader
	out *bufio.Writer
}

func (f flushFirst) Read(p []byte) (int, error) {
	if err := f.out.Flush(); err != nil {
		return 0, err
	}
	return f.in.Read(p)
}
