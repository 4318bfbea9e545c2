package sink_test

import (
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"slices"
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
// batches of the size that 40,000 rows/s make.
func BenchmarkRecordAndDeliver(b *testing.B) {
	for _, questions := range []int{1, 20} {
		b.Run(fmt.Sprint(questions, " questions"), func(b *testing.B) {
			d := chtest.DB(b)
			s, c := open(b, sink.Config{DB: d}), call("")
			c.Decisions = slices.Repeat(c.Decisions, questions)
			for i := range c.Decisions {
				next, name := &c.Decisions[i], fmt.Sprint("team", i)
				next.Question, next.QuestionName, next.PolicyFingerprint = question(name), name, fmt.Sprintf("%071d", i)
			}
			verdicts := []string{"SELECT:sales", "ESCALATE", "SELECT:billing"}
			b.ReportAllocs()
			start, rows := cpu(), 0
			for b.Loop() {
				for i := range c.Decisions {
					rows++
					next, verdict := &c.Decisions[i], verdicts[rand.IntN(len(verdicts))]
					binary.BigEndian.PutUint64(next.ID[8:], uint64(rows))
					next.Verdict, next.ActionTaken = verdict, verdict
				}
				s.Record(&c)
				if rows%20_000 == 0 {
					drain(b, s)
				}
			}
			drain(b, s)
			b.ReportMetric(float64(cpu()-start)/float64(rows), "cpu-ns/row")
			expect(b, d, "count()", "decision_rows", fmt.Sprint(rows))
		})
	}
}
