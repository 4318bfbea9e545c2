package proxy

import (
	"net/http"
	"time"

	"github.com/google/uuid"

	"trimset.dev/trimset/gate"
	"trimset.dev/trimset/wire"
)

// ask sends the call and records the candidate's answers.
func (s *shadowCall) ask() (fate string) {
	fate = shadowFailed
	defer s.contain()
	s.out.Deadline = time.Now().Add(min(s.project.Timeout, shadowTimeout))
	s.out.Share = new(s.memory.requestShare())
	defer s.out.Share.Release()
	if !s.renameModel(s.Model) || !s.rewrite(s.Model) {
		return fate
	}
	start := time.Now()
	if s.model.Do(&s.out) != nil || s.out.Reply.StatusCode() != http.StatusOK {
		return fate
	}
	s.record.LatencyMS, s.record.RequestID = milliseconds(time.Since(start)), wire.NewDecisionID(s.record.Time)
	defer s.dropScratch()
	s.readReply(s.replyContent())
	if s.unreadable != "" {
		return fate
	}
	for i, primary := range s.primaries {
		if answer := s.reply.Answers[i]; primary != uuid.Nil && answer.Valid() {
			asked := s.asked[i]
			v := s.verdict(gate.Call{Name: asked.Name, Question: asked.Question, DecisionID: primary, Answer: answer, Tags: s.gateTags})
			if v.GuaranteeStatus != "" {
				v.GuaranteeStatus = gate.NoGuarantee // The policy's is about another model.
			}
			d := decisionOf(asked, answer, &v)
			d.ID, d.ShadowOf, d.Stage = wire.NewDecisionID(s.record.Time), primary, s.stage
			s.record.Decisions = append(s.record.Decisions, d)
		}
	}
	if len(s.record.Decisions) == 0 {
		return fate
	}
	s.shareUsage()
	s.recorder.Record(&s.record)
	return shadowRecorded
}

// verdict is what the primary's policy would make of a candidate's answer, or a cascade of its second model's.
func (s *shadowCall) verdict(c gate.Call) gate.Result {
	if s.stage == 2 {
		c.Model = s.record.ModelServed
		return s.project.Gate.DecideSecond(s.primaryModel, c)
	}
	c.Model, c.Cascade = s.primaryModel, s.cascaded
	return s.project.Gate.Decide(c)
}
