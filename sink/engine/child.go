package engine

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"syscall"
	"time"

	"github.com/ebitengine/purego"

	"trimset.dev/trimset/sink/priority"
)

// childName, as a process's argv[0], makes any program that links this
// package the engine. The library's path and the engine's arguments follow.
const childName = "trimset-engine"

// At this niceness the engine gets a quarter of a core that it has to share
// with the gateway: calls come first, and the spool still drains.
const niceness = 5

func init() {
	if len(os.Args) < 2 || os.Args[0] != childName {
		return
	}
	fmt.Fprintln(os.Stderr, serve(os.Args[1], os.Args[2:]))
	os.Exit(1)
}

// serve runs ClickHouse in this process, and returns only if that fails.
func serve(library string, args []string) error {
	// A service manager signals every process of a service at once, and the
	// parent needs the engine until it has drained its spool.
	signal.Ignore(os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	go func() {
		// Standard input ends when the parent does, however that comes about.
		// A kill runs no C++ destructors under the engine's busy threads.
		_, _ = io.Copy(io.Discard, os.Stdin)
		_ = syscall.Kill(os.Getpid(), syscall.SIGKILL)
	}()
	// Linux keeps a priority per thread, and the group stands for all of them.
	// This fails only when the priority is lower already.
	_ = syscall.Setpriority(syscall.PRIO_PGRP, 0, niceness)
	priority.Lower(niceness, 100*time.Millisecond) // An init function keeps to one thread.
	syscall.Umask(0o077)

	handle, err := purego.Dlopen(library, purego.RTLD_NOW)
	if err != nil {
		return fmt.Errorf("load the engine's library (see TRIMSET_ENGINE): %w", err)
	}
	var (
		handleSignals func(enabled int32)
		run           func(argc int32, argv **byte) uintptr
		failure       func(result uintptr) string
	)
	for name, fn := range map[string]any{
		"chdb_set_signal_handlers_enabled": &handleSignals,
		"chdb_query_cmdline":               &run,
		"chdb_result_error":                &failure,
	} {
		symbol, err := purego.Dlsym(handle, name)
		if err != nil {
			return fmt.Errorf("%s is not chDB (see TRIMSET_ENGINE): %w", library, err)
		}
		purego.RegisterFunc(fn, symbol)
	}
	if err := survivePeerErrors(handle); err != nil {
		return err
	}
	argv, err := syscall.SlicePtrFromStrings(append([]string{"clickhouse"}, args...))
	if err != nil {
		return err
	}
	handleSignals(0)
	result := run(int32(len(argv)-1), &argv[0])
	runtime.KeepAlive(argv)
	return errors.New(failure(result))
}
