package main

import (
	"bytes"
	"context"
	"fmt"
	"strconv"
	"time"
)

const connections = 64

// wrkScript sends every proxy the same bytes: the shape's call, with a number that goes up by one each time.
func wrkScript(key string, s shape) []byte {
	return fmt.Appendf(nil, `
local head, middle, tail, n

function init(args)
	n = tonumber(args[1])
	local headers = {["Content-Type"] = "application/json", ["X-Trimset-Key"] = %q}
	local call = wrk.format("POST", %q, headers, [==[%s]==])
	head, tail = call:match("^(.-)%s(.*)$")
	if tail:find("%[4]s") then
		middle, tail = tail:match("^(.-)%[4]s(.*)$")
	end
end

function request()
	n = n + 1
	local number = string.format("%%09d", n)
	return head .. number .. (middle and middle .. number or "") .. tail
end

function done(summary)
	local e = summary.errors
	print("totals", summary.requests, e.connect + e.read + e.write + e.status + e.timeout)
end
`, key, s.path, s.request, counter)
}

// saturate loads the gateway with calls that it has not seen before, and returns how many replies came.
func (s *stage) saturate(ctx context.Context, connections int, d time.Duration) (int, error) {
	replies, err := s.wrk(ctx, s.trimset, connections, d, s.numbered)
	s.numbered += replies + connections + 1 // wrk makes one call only to look at it
	s.abandoned += connections
	return replies, err
}

// wrk loads a target, numbering the states from first, and
// returns how many replies came. A failed call is an error.
func (s *stage) wrk(ctx context.Context, t target, connections int, d time.Duration, first int) (int, error) {
	out, err := pinned(ctx, loadCore, "wrk", "-t1", fmt.Sprint("-c", connections), fmt.Sprint("-d", int(d.Seconds())),
		"--timeout", "30s", "-s", s.scriptPath(), "http://"+t.address, "--", strconv.Itoa(first)).CombinedOutput()
	var replies, failures int
	if err == nil {
		_, totals, _ := bytes.Cut(out, []byte("totals"))
		_, err = fmt.Sscan(string(totals), &replies, &failures)
	}
	if err != nil {
		return 0, fmt.Errorf("running wrk against %s: %w: %s", t.name, err, out)
	}
	if failures > 0 || replies == 0 {
		return 0, fmt.Errorf("%s answered %d calls, with %d failures", t.name, replies, failures)
	}
	return replies, nil
}
