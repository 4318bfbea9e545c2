package proxy

import (
	"bytes"
	"cmp"
	"strconv"
	"strings"

	"github.com/google/uuid"
	"github.com/valyala/fasthttp"

	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/proxy/internal/budget"
	"trimset.dev/trimset/wire"
	"trimset.dev/trimset/wire/injson"
)

// maxVerdictHeaderBytes is what the verdict headers may take together.
// Common clients refuse much more.
const maxVerdictHeaderBytes = 8 << 10

const (
	headerIDs, headerActions, headerSources = "X-Trimset-Decision-Id", "X-Trimset-Action", "X-Trimset-Source"
	headerModels                            = "X-Trimset-Model"

	verdictHeaderFrames = len(headerIDs+headerActions+headerSources) + 3*len(": \r\n")
)

func (c *call) addVerdictHeaders(h *fasthttp.ResponseHeader) {
	b := c.appendEach(c.value[:0], appendID)
	actions := len(b)
	b = c.appendEach(b, appendAction)
	sources := len(b)
	b = c.appendEach(b, appendSource)
	models, frames := len(b), verdictHeaderFrames
	for i := range c.stages {
		b = appendPercentEncoded(append(b, ','), c.modelOf(i))
	}
	if len(c.stages) > 0 {
		frames += len(headerModels + ": \r\n")
	}
	if frames+len(b) > maxVerdictHeaderBytes {
		h.Add("X-Trimset-Request-Id", c.record.RequestID.String())
		return
	}
	c.value = b
	h.AddBytesV(headerIDs, b[:actions])
	h.AddBytesV(headerActions, b[actions:sources])
	h.AddBytesV(headerSources, b[sources:models])
	if len(c.stages) > 0 {
		h.AddBytesV(headerModels, b[models+len(","):])
	}
}

// modelOf returns the model behind the ith answer of a call that has stages.
func (c *call) modelOf(i int) string { return cmp.Or(c.stages[i].second, c.record.ModelServed) }

func (c *call) appendEach(dst []byte, appendOne func([]byte, *gate.Result) []byte) []byte {
	for i := range c.verdicts {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = appendOne(dst, &c.verdicts[i])
	}
	return dst
}

func appendID(dst []byte, v *gate.Result) []byte {
	if v.DecisionID == uuid.Nil {
		return dst
	}
	return wire.AppendID(dst, v.DecisionID)
}

func appendAction(dst []byte, v *gate.Result) []byte {
	if option, selects := strings.CutPrefix(string(v.Action), "SELECT:"); selects {
		return appendPercentEncoded(append(dst, "SELECT:"...), option)
	}
	return append(dst, v.Action...)
}

func appendSource(dst []byte, v *gate.Result) []byte {
	dst = append(dst, v.Source...)
	if v.Source == gate.SourceDefault {
		dst = append(append(dst, ";reason="...), v.Reason...)
	} else {
		dst = strconv.AppendInt(append(dst, ";v="...), int64(v.PolicyVersion), 10)
	}
	if v.GuaranteeStatus == gate.Suspended {
		dst = append(dst, ";suspended"...)
	}
	return dst
}

// addVerdictsToBody has content, the reply's JSON object, sent with one more member.
func (c *call) addVerdictsToBody(content []byte) {
	if !c.from.share.Take(len(content) - budget.FreeBytes) {
		return // They are still in the headers.
	}
	end := bytes.LastIndexByte(content, '}')
	b := append(append(c.rewritten[len(c.rewritten):], content[:end]...), `,"trimset":`...) // content may be c.rewritten
	named, separator, closing := c.model.Format != wire.OpenAIDecisions, byte('['), byte(']')
	if named {
		separator, closing = '{', '}'
	}
	for i := range c.verdicts {
		b, separator = append(b, separator), ','
		if named {
			b = append(appendJSONText(b, c.asked[i].Name), ':')
		}
		b = appendVerdictJSON(b, &c.verdicts[i])
		if len(c.stages) > 0 {
			b = appendJSONText(append(b, `,"model":`...), c.modelOf(i))
		}
		b = append(b, '}')
	}
	c.rewritten = append(append(b, closing), content[end:]...)
}

// appendVerdictJSON leaves the object open.
func appendVerdictJSON(dst []byte, v *gate.Result) []byte {
	dst = append(dst, `{"decision_id":`...)
	if v.DecisionID == uuid.Nil {
		dst = append(dst, "null"...)
	} else {
		dst = append(wire.AppendID(append(dst, '"'), v.DecisionID), '"')
	}
	dst = appendJSONText(append(dst, `,"action":`...), string(v.Action))
	dst = append(append(dst, `,"label":`...), v.Label.JSON()...)
	dst = appendJSONWord(append(dst, `,"source":`...), string(v.Source))
	dst = appendJSONWord(append(dst, `,"reason":`...), string(v.Reason))
	dst = appendJSONNumber(append(dst, `,"policy_version":`...), float64(v.PolicyVersion), v.PolicyVersion > 0)
	dst = appendJSONWord(append(dst, `,"guarantee_status":`...), string(v.GuaranteeStatus))
	return appendJSONNumber(append(dst, `,"scalar":`...), v.Scalar, v.HasScalar)
}

func appendJSONText(dst []byte, s string) []byte { return injson.AppendQuoted(dst, []byte(s)) }

// appendJSONWord quotes one of the gate's own words. The empty one is null.
func appendJSONWord(dst []byte, word string) []byte {
	if word == "" {
		return append(dst, "null"...)
	}
	return appendJSONText(dst, word)
}

func appendJSONNumber(dst []byte, f float64, valid bool) []byte {
	if !valid {
		return append(dst, "null"...)
	}
	return strconv.AppendFloat(dst, f, 'g', -1, 64)
}
