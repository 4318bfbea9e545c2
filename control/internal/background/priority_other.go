//go:build !linux

package background

func giveWay() {}
