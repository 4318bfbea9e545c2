package eval

import (
	"bytes"
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/goccy/go-json"
	"github.com/google/uuid"

	"trimset.dev/trimset/analytics/labeled"
	"trimset.dev/trimset/analytics/sample"
	"trimset.dev/trimset/control/internal/change"
	"trimset.dev/trimset/control/internal/problem"
	"trimset.dev/trimset/control/project"
	"trimset.dev/trimset/sink/store"
	"trimset.dev/trimset/wire"
)

const (
	// MaxHistory is the most decisions that a sample may be asked for.
	MaxHistory = 100_000
	// MaxStateBytes leaves room in a request for its question.
	MaxStateBytes = 768 << 10

	stepDecisions = 1000
	stepBytes     = 8 << 20
	stepTimeout   = time.Minute
)

// History returns the live decisions of a model's sample, thinned to about limit at most, as JSON lines of
// examples, the oldest first. The state is null unless all of it is stored. The read is in the audit log.
func (s *Service) History(ctx context.Context, from Caller, ref, model string, limit int) (io.Reader, error) {
	if limit < 1 || limit > MaxHistory {
		return nil, problem.Malformed.Errorf("limit must be from 1 to %d", MaxHistory)
	}
	found, err := s.Questions.Find(ctx, from.Project, ref)
	if err != nil {
		return nil, err
	}
	if found.Question.IsFamily() {
		return nil, problem.Invalid.Errorf("the question's options vary from call to call, so its states are no examples of one question; try a model on it with shadow.model")
	}
	if err := s.Questions.CheckModel(ctx, from.Project, found.Question, model); err != nil {
		return nil, err
	}
	histories, err := s.Policies.Histories(ctx, from.Project, found.Question.ID())
	if err != nil {
		return nil, err
	}
	spec := found.Sample(from.Project, model, change.Now())
	spec.MaxItems = uint64(limit)
	if err := s.Policies.AddAudits(ctx, &spec, histories...); err != nil {
		return nil, err
	}
	h := &history{tables: store.New(s.DB), audit: s.Audit, from: from, question: found.Question}
	h.left, err = sample.LiveDecisions(ctx, h.tables, spec)
	if biased, ok := errors.AsType[*sample.BiasError](err); ok {
		return nil, problem.Invalid.Errorf("%v", biased)
	} else if err != nil {
		return nil, err
	}
	return h, nil
}

// A history holds no connection or goroutine between reads.
type history struct {
	tables   *store.Store
	audit    *project.AuditLog // nil once it has the read
	from     Caller
	question *wire.Question
	left     []store.SampledDecision
	lines    bytes.Buffer
}

func (h *history) Read(p []byte) (int, error) {
	for h.lines.Len() == 0 && len(h.left) > 0 {
		if err := h.step(); err != nil {
			return 0, err
		}
	}
	return h.lines.Read(p)
}

func (h *history) step() error {
	ctx, cancel := context.WithTimeout(context.Background(), stepTimeout)
	defer cancel()
	decisions, err := h.next(ctx)
	if err != nil || len(decisions) == 0 {
		return err
	}
	states, err := h.tables.RawStates(ctx, h.from.Project, decisions, MaxStateBytes)
	if err != nil {
		return err
	}
	if h.audit != nil && slices.ContainsFunc(states, func(state json.RawMessage) bool { return state != nil }) {
		if err := h.audit.Record(ctx, change.Change{Actor: h.from.Actor, Action: "raw_state.read", Target: h.question.ID()}); err != nil {
			return err
		}
		h.audit = nil
	}
	lines := json.NewEncoder(&h.lines)
	for i, d := range decisions {
		x := Example{Label: h.label(h.left[i].Class), Ref: *cmp.Or(d.ExternalRef, new("")), Session: *cmp.Or(d.Session, new("")), Tags: d.Tags}
		// Images and files are cut from a stored state, which then has another hash.
		if sum, err := h.from.Relay.Hasher.Sum(states[i]); err == nil && (d.StateHash == nil || *d.StateHash == hex.EncodeToString(sum[:])) {
			x.State = states[i]
		}
		if err := lines.Encode(x); err != nil {
			return err
		}
	}
	h.left = h.left[len(decisions):]
	return nil
}

// next returns as many of the decisions that are left as one step has room for, and forgets those that have been deleted.
func (h *history) next(ctx context.Context) (decisions []*store.Decision, err error) {
	ids := make([]uuid.UUID, min(len(h.left), stepDecisions))
	for i := range ids {
		ids[i] = h.left[i].ID
	}
	found, err := h.tables.Decisions(ctx, h.from.Project, ids...)
	if err != nil {
		return nil, err
	}
	byID := map[uuid.UUID]*store.Decision{}
	for _, d := range found {
		byID[d.DecisionID] = d
	}
	kept := h.left[:0]
	for i, sampled := range h.left {
		if d := byID[sampled.ID]; d != nil {
			decisions = append(decisions, d)
		} else if i < len(ids) {
			continue
		}
		kept = append(kept, sampled)
	}
	h.left = kept
	if len(decisions) == 0 {
		return nil, nil
	}
	sizes, err := h.tables.RawStateSizes(ctx, h.from.Project, decisions)
	var total uint64
	for i, size := range sizes {
		total += min(size, MaxStateBytes)
		if total > stepBytes {
			return decisions[:i], err
		}
	}
	return decisions, err
}

func (h *history) label(class int) wire.Label {
	switch {
	case class <= labeled.None:
		return wire.Label{}
	case h.question.Type() == wire.Noul:
		return wire.BoolLabel(class == 1)
	}
	return h.question.Label(class)
}
