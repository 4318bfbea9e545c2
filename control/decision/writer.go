package decision

import (
	"slices"
	"strconv"

	"github.com/goccy/go-json"
	"github.com/google/uuid"
	"go.uber.org/zap"

	"trimset.dev/trimset/control/batch"
	"trimset.dev/trimset/control/internal/change"
	"trimset.dev/trimset/control/internal/problem"
	"trimset.dev/trimset/control/internal/strict"
	"trimset.dev/trimset/control/project"
	"trimset.dev/trimset/control/question"
	"trimset.dev/trimset/sink/db"
	"trimset.dev/trimset/sink/row"
	"trimset.dev/trimset/sink/tombstone"
)

// MaxItems is the most that a request may hold.
const MaxItems = 1000

// A Writer takes records, action reports and outcomes. What it accepts is on
// the database's disk, and visible to the next query, when it returns. The
// three may come in any order, any number of times.
type Writer struct {
	db         *db.DB
	questions  recentQuestions
	tombstones *tombstone.Guard
	batches    *batch.Service
	log        *zap.Logger
	records    committers[row.Call]
	outcomes   committers[outcome]
	answers    committers[answer]
}

// NewWriter returns a Writer. Close releases it.
func NewWriter(d *db.DB, questions *question.Service, tombstones *tombstone.Guard, batches *batch.Service, log *zap.Logger) (*Writer, error) {
	recent, err := newRecentQuestions(questions)
	return &Writer{db: d, questions: recent, tombstones: tombstones, batches: batches, log: log, answers: committers[answer]{patience: maxBulkGather}}, err
}

// Close frees the cache, once no call is under way.
func (s *Writer) Close() { s.questions.cache.Close() }

// A Sender is the key that sent a request, with what is known of its project.
type Sender struct {
	change.Actor
	Settings   *project.Settings
	BundleETag string
}

// A Receipt says what became of a request of records or action reports.
type Receipt struct {
	Stored     int `json:"stored"`
	Duplicates int `json:"duplicates"`
	Rejections
}

// Rejections are the items of a request that were not kept.
type Rejections struct {
	Rejected int            `json:"rejected"`
	Errors   []problem.Item `json:"errors"`

	first *problem.Error // of the lowest index
}

// Partial reports whether any item was rejected.
func (r *Rejections) Partial() bool { return r.Rejected > 0 }

func (r *Rejections) reject(index int, p *problem.Error) {
	at, _ := slices.BinarySearchFunc(r.Errors, index, func(e problem.Item, index int) int { return e.Index - index })
	if at == 0 {
		r.first = p
	}
	r.Errors = slices.Insert(r.Errors, at, problem.Item{Index: index, Pointer: p.Pointer, Type: p.Type, Message: p.Detail})
	r.Rejected++
}

// settle returns the first item's problem, with all the others, if none of the
// request's n items was kept.
func (r *Rejections) settle(n int) error {
	if r.Errors == nil {
		r.Errors = []problem.Item{}
	}
	if n == 0 || r.Rejected < n {
		return nil
	}
	r.first.Errors = r.Errors
	return r.first
}

// A list is the items in a request's body.
type list struct {
	member string
	items  []json.RawMessage
}

// openList finds the list in body. others reads the body's other members.
func openList(body []byte, member string, others func(*strict.Members)) (list, error) {
	b := list{member: member}
	m, err := strict.Body(body)
	if err != nil {
		return b, err
	}
	m.Need(member, &b.items)
	if others != nil {
		others(m)
	}
	if err := m.Close(); err != nil {
		return b, err
	}
	if len(b.items) > MaxItems {
		return b, problem.TooLarge.Errorf("a request has at most %d %s, and this one has %d", MaxItems, member, len(b.items))
	}
	return b, nil
}

func (b list) pointer(index int) string { return "/" + b.member + "/" + strconv.Itoa(index) }

func (b list) open(index int) *strict.Members { return strict.Open(b.pointer(index), b.items[index]) }

// problem returns a problem of the given kind with a member of an item.
func (b list) problem(kind problem.Kind, index int, member, format string, args ...any) *problem.Error {
	at := b.pointer(index) + "/" + member
	p := kind.Errorf("%s "+format, append([]any{at}, args...)...)
	p.Pointer = at
	return p
}

// takeID reads a UUID. The zero one stands for null in storage, so it is refused.
func takeID(m *strict.Members, name string) (id uuid.UUID) {
	if m.Take(name, &id) && id == uuid.Nil {
		m.Fail(name, "must not be the nil UUID")
	}
	return id
}

func needID(m *strict.Members, name string) uuid.UUID {
	id := takeID(m, name)
	if id == uuid.Nil {
		m.Fail(name, "is required")
	}
	return id
}

func needText(m *strict.Members, name string, limit int) string {
	return m.Require(name, m.Text(name, limit))
}

func needWord(m *strict.Members, name string, allowed ...string) string {
	return m.Require(name, m.Word(name, allowed...))
}
