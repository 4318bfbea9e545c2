package trimset

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/google/uuid"

	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/wire"
)

// An Exchange is one call to a model. All but the bodies is optional.
type Exchange struct {
	Request, Response []byte      // JSON
	Format            wire.Format // [wire.SystemOne] unless it is set
	Model             string      // if the request names none
	Parts             []wire.Part // the images of a multipart request, for the state's hash

	// Gates has the verdicts that the application acted on, by question. The
	// records take their ids, and the tags that chose their segments.
	Gates       map[string]gate.Result
	ExternalRef string
	Tags        map[string]string
	Latency     time.Duration
}

// LogExchange queues a record for each answer of a call, and returns their
// decision ids by question. A question with no name goes by its position. The
// state is hashed and never sent, and x is not used after the return.
//
// It fails if a body cannot be read. An unusable answer, tag or reference is
// left out with a warning.
func (c *Client) LogExchange(x Exchange) (map[string]uuid.UUID, error) {
	x.Format = cmp.Or(x.Format, wire.SystemOne)
	var request wire.Request
	if err := request.ReadWithParts(x.Format, x.Request, x.Parts, nil); err != nil {
		return nil, fmt.Errorf("trimset: reading the request: %w", err)
	}
	asked, err := request.Asked()
	if err != nil {
		return nil, fmt.Errorf("trimset: reading the questions: %w", err)
	}
	var reply wire.Reply
	if err := reply.Read(x.Format, x.Response, asked); err != nil {
		return nil, fmt.Errorf("trimset: reading the response: %w", err)
	}

	now := time.Now()
	shared, usable := c.sharedMembers(&x, &request, &reply, now), c.usable(asked, reply.Answers)
	if reply.Usage.CostUSD >= 0 {
		shared.CostUSD = new(reply.Usage.CostUSD / float64(len(usable)))
	}
	ids, state := make(map[string]uuid.UUID, len(usable)), &state{json: request.StateWithParts()}
	for _, i := range usable {
		key, q, r := asked[i].Name, asked[i].Question, shared
		if _, taken := ids[key]; taken || key == "" {
			key = strconv.Itoa(i)
		}
		r.QuestionID, r.QuestionName, r.Type = q.ID(), orNull(asked[i].Name), q.Type()
		r.Probabilities, r.Refusal = reply.Answers[i].Probabilities, reply.Answers[i].Refusal
		if verdict, ok := x.Gates[key]; ok {
			r.DecisionID = verdict.DecisionID
			note(&r, verdict)
			r.Tags = c.withSegment(r.Tags, verdict)
		}
		if r.DecisionID == uuid.Nil {
			r.DecisionID = wire.NewDecisionID(now)
		}
		r.TS, ids[key] = timeOf(r.DecisionID, now), r.DecisionID
		if err := c.queueRecord(&r, q, state); err != nil {
			return nil, fmt.Errorf("trimset: %w", err)
		}
	}
	for key := range x.Gates {
		if _, ok := ids[key]; !ok {
			c.opts.Logger.Warn("trimset did not log a verdict that matches no answer", "question", key)
		}
	}
	return ids, nil
}

// usable returns the positions of the answers that can be recorded.
func (c *Client) usable(asked []wire.Asked, answers []wire.Answer) (positions []int) {
	for i, answer := range answers {
		if answer.Valid() {
			positions = append(positions, i)
		} else {
			c.opts.Logger.Warn("trimset did not log an unusable question or answer", "question", asked[i].Name)
		}
	}
	return positions
}

// sharedMembers returns what all the records of a call have in common.
func (c *Client) sharedMembers(x *Exchange, request *wire.Request, reply *wire.Reply, now time.Time) wire.Record {
	requested := cmp.Or(string(request.Model), x.Model, c.opts.DefaultModel, string(reply.Model), "unknown")
	r := wire.Record{
		Schema: wire.RecordSchema, RequestID: new(wire.NewDecisionID(now)), Format: &x.Format,
		ModelRequested: requested, ModelServed: cmp.Or(string(reply.Model), requested),
		ExternalRef: orNull(x.ExternalRef), Tags: c.goodTags(x.Tags),
	}
	if x.Latency > 0 {
		r.LatencyMS = new(float64(x.Latency) / float64(time.Millisecond))
	}
	if utf8.RuneCountInString(x.ExternalRef) > wire.MaxRefLen {
		c.opts.Logger.Warn("trimset left out a reference that is too long", "limit", wire.MaxRefLen)
		r.ExternalRef = nil
	}
	return r
}

var tagKey = regexp.MustCompile(fmt.Sprintf(`^[A-Za-z0-9_.-]{1,%d}$`, wire.MaxTagKeyLen))

// goodTags leaves out the tags that would get a record rejected.
func (c *Client) goodTags(given map[string]string) map[string]string {
	good := map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(given)) {
		if len(good) < wire.MaxTags && tagKey.MatchString(key) && utf8.RuneCountInString(given[key]) <= wire.MaxTagValueLen {
			good[key] = given[key]
		}
	}
	if len(good) < len(given) {
		c.opts.Logger.Warn("trimset left out tags", "most_tags", wire.MaxTags, "longest_value", wire.MaxTagValueLen, "keys", tagKey.String())
	}
	return good
}

// withSegment returns good tags with the one that chose a verdict's segment,
// which takes the place of the last if there is no room.
func (c *Client) withSegment(tags map[string]string, v gate.Result) map[string]string {
	if logged := tags[v.SegmentTag]; logged != "" && logged != v.SegmentValue {
		c.opts.Logger.Warn("trimset logged a verdict that was not made with the call's tag; give Gate the same tags", "tag", v.SegmentTag)
	}
	if v.SegmentValue == "" || utf8.RuneCountInString(v.SegmentValue) > wire.MaxTagValueLen {
		return tags
	}
	with := maps.Clone(tags)
	with[v.SegmentTag] = v.SegmentValue
	if len(with) > wire.MaxTags {
		delete(with, slices.Max(slices.Collect(maps.Keys(tags))))
	}
	return with
}

// timeOf prefers the time in a fresh UUIDv7: the pair is stored smaller, and is
// the same if it is logged again.
func timeOf(id uuid.UUID, now time.Time) time.Time {
	if t := time.Unix(id.Time().UnixTime()); id.Version() == 7 && !t.After(now) && now.Sub(t) < 10*time.Minute {
		return t
	}
	return now
}
