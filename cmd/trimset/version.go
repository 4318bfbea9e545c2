package main

import (
	"fmt"
	"runtime"
	"runtime/debug"
)

// stamp is set by the Makefile. Go's own version is missing from a build in a
// worktree or from a source archive.
var stamp string

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && stamp == "" {
		return info.Main.Version
	}
	return stamp
}

type versionCmd struct{}

func (*versionCmd) Run() error {
	_, err := fmt.Println("trimset", version(), runtime.Version(), runtime.GOOS+"/"+runtime.GOARCH)
	return err
}
