//go:build !linux

package engine

func yieldToCalls() {}
