package trimset

import (
	"bufio"
	"bytes"
	"errors"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/goccy/go-json"
	"github.com/google/uuid"

	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/wire"
	"trimset.dev/trimset/wire/injson"
)

// Verdicts returns the proxy's verdicts on a reply, in the order of the
// request's questions. It reads the headers or else the body, and either may be
// nil. What the proxy does not send is zero.
//
// It returns nil if the reply has no verdicts. Take your default action then.
func Verdicts(header http.Header, body []byte) []gate.Result {
	if header.Get("X-Trimset-Action") != "" {
		return verdictsOfHeader(header)
	}
	return verdictsOfBody(body)
}

// VerdictsOfError is [Verdicts] for the error of a failed call, if that holds
// the reply as the errors of openai-go do.
func VerdictsOfError(err error) []gate.Result {
	failure, ok := errors.AsType[interface {
		error
		DumpResponse(body bool) []byte
	}](err)
	if !ok {
		return nil
	}
	response, err := http.ReadResponse(bufio.NewReader(bytes.NewReader(failure.DumpResponse(false))), nil)
	if err != nil {
		return nil
	}
	defer response.Body.Close()
	return Verdicts(response.Header, nil)
}

func verdictsOfHeader(h http.Header) []gate.Result {
	list := func(name string) []string { return strings.Split(h.Get("X-Trimset-"+name), ",") }
	ids, actions, sources := list("Decision-Id"), list("Action"), list("Source")
	if len(ids) != len(actions) || len(sources) != len(actions) {
		return nil
	}
	verdicts := make([]gate.Result, len(actions))
	for i := range verdicts {
		action, err := url.PathUnescape(strings.TrimSpace(actions[i]))
		if err != nil {
			return nil
		}
		v := &verdicts[i]
		v.Action = gate.Action(action)
		v.DecisionID, _ = uuid.Parse(strings.TrimSpace(ids[i])) // A failed call or an unusable answer has none.
		readSource(v, strings.TrimSpace(sources[i]))
		if option, selects := strings.CutPrefix(action, "SELECT:"); selects && v.Source == gate.SourcePolicy {
			v.Label = wire.StringLabel(option)
		}
	}
	return verdicts
}

// readSource reads an entry such as "policy;v=3;suspended".
func readSource(v *gate.Result, entry string) {
	source, notes, _ := strings.Cut(entry, ";")
	v.Source, v.Audit = gate.Source(source), source == string(gate.SourceAudit)
	for note := range strings.SplitSeq(notes, ";") {
		switch name, value, _ := strings.Cut(note, "="); name {
		case "v":
			v.PolicyVersion, _ = strconv.Atoi(value)
		case "reason":
			v.Reason = gate.Reason(value)
		case "suspended":
			v.GuaranteeStatus = gate.Suspended
		}
	}
}

// verdictsOfBody scans the member itself, because a map would lose the order.
func verdictsOfBody(body []byte) (verdicts []gate.Result) {
	var reply struct{ Trimset json.RawMessage }
	if json.Unmarshal(body, &reply) != nil {
		return nil
	}
	s := injson.New(reply.Trimset)
	open, end := byte('['), byte(']')
	if s.Peek() == '{' {
		open, end = '{', '}'
	}
	for more := s.Enter(open); more; more = s.Next(end) {
		if open == '{' {
			s.Key()
		}
		var v struct {
			DecisionID      uuid.UUID `json:"decision_id"`
			Action          gate.Action
			Label           wire.Label
			Source          gate.Source
			Reason          gate.Reason
			PolicyVersion   int                  `json:"policy_version"`
			GuaranteeStatus gate.GuaranteeStatus `json:"guarantee_status"`
			Scalar          *float64
		}
		if json.Unmarshal(s.Raw(), &v) != nil || v.Action == "" {
			return nil
		}
		r := gate.Result{
			DecisionID: v.DecisionID, Action: v.Action, Label: v.Label, Source: v.Source, Reason: v.Reason,
			PolicyVersion: v.PolicyVersion, GuaranteeStatus: v.GuaranteeStatus, Audit: v.Source == gate.SourceAudit,
		}
		if v.Scalar != nil {
			r.Scalar, r.HasScalar = *v.Scalar, true
		}
		verdicts = append(verdicts, r)
	}
	return verdicts
}
