package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

// The proxies under test have one core to themselves.
const proxyCore, loadCore = "0", "1"

// databaseCores are the spare ones, or else the load's.
func databaseCores() string {
	if n := runtime.NumCPU(); n > 2 {
		return fmt.Sprintf("2-%d", n-1)
	}
	return loadCore
}

func checkMachine() error {
	if runtime.GOOS != "linux" || runtime.NumCPU() < 2 {
		return errors.New("the benchmark needs Linux and two cores")
	}
	// Debian keeps nginx off an ordinary user's path.
	if err := os.Setenv("PATH", os.Getenv("PATH")+":/usr/sbin"); err != nil {
		return err
	}
	for _, tool := range []string{"nginx", "wrk", "taskset", "chrt"} {
		if _, err := exec.LookPath(tool); err != nil {
			return fmt.Errorf("%s is missing; on Debian run: sudo apt-get install nginx-light wrk util-linux", tool)
		}
	}
	return nil
}

func describeMachine() string {
	find := func(text []byte, pattern string) string {
		if m := regexp.MustCompile(pattern).FindSubmatch(text); m != nil {
			return string(m[1])
		}
		return "unknown"
	}
	// Whatever cannot be read shows as unknown.
	cpu, _ := os.ReadFile("/proc/cpuinfo")
	kernel, _ := os.ReadFile("/proc/version")
	load, _ := os.ReadFile("/proc/loadavg")
	nginx, _ := exec.Command("nginx", "-v").CombinedOutput()
	sha := "without"
	if regexp.MustCompile(`\b(sha_ni|sha2)\b`).Match(cpu) {
		sha = "with"
	}
	const version = `(\d+\.\d+\.\d+)`
	return fmt.Sprintf("%s, %d cores, %s SHA instructions, load average %s, Linux %s, %s, nginx %s", find(cpu, `model name\s*: (.*)`),
		runtime.NumCPU(), sha, find(load, `(\S+)`), find(kernel, version), runtime.Version(), find(nginx, version))
}

// pinned returns a command that runs on the given cores alone.
func pinned(ctx context.Context, cores string, argv ...string) *exec.Cmd {
	return exec.CommandContext(ctx, "taskset", append([]string{"-c", cores}, argv...)...)
}

// execute runs a command, whose output explains a failure.
func execute(cmd *exec.Cmd) error {
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w: %s", cmd, err, bytes.TrimSpace(out))
	}
	return nil
}

// pin moves all threads of a running process to the given cores.
func pin(ctx context.Context, pid int, cores string) error {
	return execute(exec.CommandContext(ctx, "taskset", "-a", "-p", "-c", cores, strconv.Itoa(pid)))
}

// prefer gives all threads of a process real-time priority, which takes root, until restore is called.
func prefer(ctx context.Context, pid int) (restore func(), err error) {
	schedule := func(policy, priority string) error {
		return execute(exec.CommandContext(ctx, "chrt", "--all-tasks", policy, "--pid", priority, strconv.Itoa(pid)))
	}
	// Giving priority up fails only when the benchmark is ending.
	return func() { _ = schedule("--other", "0") }, schedule("--fifo", "1")
}

// cpuTimes returns the user and system time that each process has used, over all of its threads.
func cpuTimes(pids ...int) ([]time.Duration, error) {
	times := make([]time.Duration, len(pids))
	for i, pid := range pids {
		var t unix.Timespec
		clock := int32(^pid<<3 | 2) // What clock_getcpuclockid(3) returns.
		if err := unix.ClockGettime(clock, &t); err != nil {
			return nil, fmt.Errorf("reading the CPU time of process %d: %w", pid, err)
		}
		times[i] = time.Duration(t.Nano())
	}
	return times, nil
}
