package sink_test

import (
	"encoding/binary"
	"fmt"
	"syscall"
	"testing"
	"time"

	"trimset.dev/trimset/sink"
	"trimset.dev/trimset/sink/chtest"
)

// cpu returns the time that this process has used. The engine is another.
func cpu() time.Duration {
	var u syscall.Rusage
	check(syscall.Getrusage(syscall.RUSAGE_SELF, &u))
	return time.Duration(u.Utime.Nano() + u.Stime.Nano())
}

func BenchmarkRecord(b *testing.B) {
	s, c := open(b, sink.Config{MaxBytes: 4 << 30}), call("")
	b.ReportAllocs()
	for b.Loop() {
		s.Record(&c)
	}
	if dropped := s.Stats().Dropped; dropped > 0 {
		b.Fatalf("%d calls were dropped: use a shorter -benchtime", dropped)
	}
}

// BenchmarkRecordAndDeliver reports the gateway's whole cost for a row, in
// batches of the size that 40,000 calls/s make.
func BenchmarkRecordAndDeliver(b *testing.B) {
	d := chtest.DB(b)
	s, c := open(b, sink.Config{DB: d}), call("")
	verdicts := []string{"SELECT:sales", "ESCALATE", "SELECT:billing"}
	b.ReportAllocs()
	start := cpu()
	for i := 1; b.Loop(); i++ {
		next := &c.Decisions[0]
		binary.BigEndian.PutUint64(next.ID[8:], uint64(i))
		next.Verdict, next.ActionTaken = verdicts[i%3], verdicts[i%3]
		if s.Record(&c); i%20_000 == 0 {
			drain(b, s)
		}
	}
	drain(b, s)
	b.ReportMetric(float64(cpu()-start)/float64(b.N), "cpu-ns/row")
	expect(b, d, "count()", "decision_rows", fmt.Sprint(b.N))
}
