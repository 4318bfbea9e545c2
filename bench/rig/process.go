package rig

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"
)

const (
	endTimeout     = time.Minute
	maxOutputBytes = 16 << 20
)

// A Process is a child that runs until it is told to end.
type Process struct {
	cmd    *exec.Cmd
	exited chan struct{}
	err    error // set before exited closes
}

// Spawn starts cmd.
func Spawn(cmd *exec.Cmd) (*Process, error) {
	cmd.WaitDelay = time.Second // Its own children may hold its pipes open.
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("starting %s: %w", cmd.Path, err)
	}
	p := &Process{cmd: cmd, exited: make(chan struct{})}
	go func() {
		p.err = cmd.Wait()
		close(p.exited)
	}()
	return p, nil
}

// PID returns the id of the process.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Exited reports whether the process has ended.
func (p *Process) Exited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// End sends a signal, and SIGKILL if a minute later that has not sufficed. It
// returns how the process ended.
func (p *Process) End(signal os.Signal) error {
	// Signalling fails only when the process has ended already.
	_ = p.cmd.Process.Signal(signal)
	kill := time.AfterFunc(endTimeout, func() { _ = p.cmd.Process.Kill() })
	defer kill.Stop()
	<-p.exited
	return p.err
}

// Output keeps the first 16 MiB that a process prints, and can be read while
// the process runs.
type Output struct {
	mu   sync.Mutex
	text strings.Builder
}

func (o *Output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.text.Write(p[:min(len(p), maxOutputBytes-o.text.Len())])
	return len(p), nil
}

func (o *Output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

// LastLine returns the line in which a failed program says why.
func (o *Output) LastLine() string {
	text := strings.TrimSpace(o.String())
	return text[strings.LastIndexByte(text, '\n')+1:]
}
