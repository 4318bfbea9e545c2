package sink

import (
	"context"
	"fmt"
	"hash/maphash"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"
	"go.uber.org/zap"

	"trimset.dev/trimset/sink/db"
	"trimset.dev/trimset/sink/disk"
	"trimset.dev/trimset/sink/row"
	"trimset.dev/trimset/sink/spool"
	"trimset.dev/trimset/sink/tombstone"
)

const (
	minBytes      = 512 << 10
	typicalRecord = 1 << 10
	maxPooled     = 1 << 20
)

// Config says where a Sink keeps its spool and where it delivers.
type Config struct {
	Dir      string        // the spool's folder
	MaxBytes int64         // disk that the folder may use
	Ballast  *disk.Ballast // of the folder's disk; may be nil
	DB       *db.DB
	Secret   string // that tombstones are keyed with
	Log      *zap.Logger

	// Retentions says when refused rows expire. Without it they stay.
	Retentions func(context.Context) (Retentions, error)
}

// A Sink records calls. Record, Stats and Forecast are safe for concurrent use with
// anything. Run, Drain and Close come one after another.
type Sink struct {
	spool *spool.Spool
	db    *db.DB
	guard *tombstone.Guard
	log   *zap.Logger

	// defined remembers the definitions in the spool's current segment, each by
	// a hash in the slot that the hash picks. A forgotten one is written again.
	defined [1 << 14]atomic.Uint64
	seed    maphash.Seed

	tables      *tables
	refusedFile refusedFile
	maybeStored bool // an earlier try at this batch, maybe by another process, had no known end

	retentions func(context.Context) (Retentions, error)
	expired    time.Time // when refusedFile was last held against them
	scrubbed   time.Time // when refusedFile was last held against the tombstones

	oldest                             atomic.Int64 // Unix µs of the first call being delivered, or 0
	stored, dropped, refused, unusable atomic.Uint64
	timeLeft                           atomic.Int64 // a Duration, from Forecast
	databaseFull                       atomic.Bool
}

// Open takes over the spool in c.Dir. It does not touch the database.
func Open(c Config) (*Sink, error) {
	if c.MaxBytes < minBytes {
		return nil, fmt.Errorf("open the spool: its size limit must be at least %s", humanize.IBytes(minBytes))
	}
	file := refusedFile{path: filepath.Join(c.Dir, refusedName), limit: min(c.MaxBytes/16, maxRefusedBytes)}
	sp, err := spool.Open(c.Dir, c.MaxBytes-file.limit, c.Ballast, c.Log)
	if err != nil {
		return nil, err
	}
	return &Sink{spool: sp, db: c.DB, guard: tombstone.NewGuard(c.DB, c.Secret), log: c.Log, seed: maphash.MakeSeed(), tables: newTables(), refusedFile: file, retentions: c.Retentions, maybeStored: true}, nil
}

var buffers = sync.Pool{New: func() any { return new(make([]byte, 0, typicalRecord)) }}

// Record puts c in the spool, or counts its decisions as dropped if there is no
// room. As a rule it takes no allocation and no system call. It keeps nothing
// of c, and ignores a call with no decisions.
func (s *Sink) Record(c *row.Call) {
	if len(c.Decisions) == 0 {
		return
	}
	buf := buffers.Get().(*[]byte)
	generation := s.spool.Generation()
	for i := range c.Decisions {
		q := c.Decisions[i].Question
		hash := maphash.String(s.seed, q.ID()) ^ maphash.Bytes(s.seed, c.Project[:]) + generation
		if slot := &s.defined[hash%uint64(len(s.defined))]; slot.Load() != hash {
			*buf = row.AppendDefinition((*buf)[:0], c.Project, q)
			if s.spool.Append(*buf) {
				slot.Store(hash)
			}
		}
	}
	*buf = row.AppendCall((*buf)[:0], c)
	if !s.spool.Append(*buf) {
		s.dropped.Add(uint64(len(c.Decisions)))
	}
	if cap(*buf) <= maxPooled {
		buffers.Put(buf)
	}
}

// RecordFailure puts a call that failed in the spool, if there is room. It keeps nothing of c or f.
func (s *Sink) RecordFailure(c *row.Call, f *row.Failure) {
	s.spool.Append(row.AppendFailure(make([]byte, 0, typicalRecord), c, f))
}

// RecordCount puts c in the spool, if there is room.
func (s *Sink) RecordCount(c *row.Count) { s.spool.Append(row.AppendCount(nil, c)) }

// Stats describes a Sink. The counts are since Open.
type Stats struct {
	Bytes   int64         // of records not yet delivered
	Age     time.Duration // of the oldest call whose delivery has been tried and has not ended
	Stored  uint64        // decisions that ClickHouse has confirmed
	Dropped uint64        // decisions for which the spool had no room
	Corrupt uint64        // damaged or unreadable records; a run of them may count as one
	Refused uint64        // rows that ClickHouse would not take

	TimeLeft     time.Duration // until the spool is full, if it grows faster than it drains; else 0
	DatabaseFull bool          // the last insert found no room on the database's disk
}

// Stats returns the current figures.
func (s *Sink) Stats() Stats {
	stats := Stats{
		Bytes:   s.spool.Pending(),
		Stored:  s.stored.Load(),
		Dropped: s.dropped.Load(),
		Corrupt: s.spool.Damaged() + s.unusable.Load(),
		Refused: s.refused.Load(),

		TimeLeft:     time.Duration(s.timeLeft.Load()),
		DatabaseFull: s.databaseFull.Load(),
	}
	if oldest := s.oldest.Load(); oldest != 0 && stats.Bytes > 0 {
		stats.Age = max(0, time.Since(time.UnixMicro(oldest)))
	}
	return stats
}

// Close syncs what is left in the spool and unlocks it.
func (s *Sink) Close() error { return s.spool.Close() }
