package main

import (
	"encoding/json"

	"github.com/openai/openai-go/v3"
)

type object = map[string]any

// decisionObject writes a reply again from the client's typed fields, so that
// it equals the model's only if the client could read every one.
func decisionObject(d *openai.Decision) object {
	in, out := d.Usage.InputTokensDetails, d.Usage.OutputTokensDetails
	o := object{"model": d.Model, "answers": each(d.Answers, answerObject), "usage": object{
		"input_tokens":          d.Usage.InputTokens,
		"input_tokens_details":  object{"cached_tokens": in.CachedTokens, "cache_write_tokens": in.CacheWriteTokens},
		"output_tokens":         d.Usage.OutputTokens,
		"output_tokens_details": object{"reasoning_tokens": out.ReasoningTokens},
		"total_tokens":          d.Usage.TotalTokens,
	}}
	for name, field := range d.JSON.ExtraFields {
		o[name] = json.RawMessage(field.Raw())
	}
	return o
}

func answerObject(answer openai.DecisionAnswerUnion) object {
	o := object{"type": answer.Type, "name": nil}
	if answer.JSON.Name.Valid() {
		o["name"] = answer.Name
	}
	switch a := answer.AsAny().(type) {
	case openai.DecisionAnswerPredicate:
		o["probability"] = a.Probability
	case openai.DecisionAnswerChoice:
		o["choice"], o["confidence"] = a.Choice.OfString, a.Confidence
		o["probabilities"] = each(a.Probabilities, func(p openai.DecisionAnswerChoiceProbability) object {
			return object{"value": p.Value.OfString, "probability": p.Probability}
		})
	case openai.DecisionAnswerScore:
		o["score"], o["confidence"] = a.Score, a.Confidence
		o["probabilities"] = each(a.Probabilities, func(p openai.DecisionAnswerScoreProbability) object {
			return object{"value": p.Value, "label": p.Label, "probability": p.Probability}
		})
	}
	return o
}

func modelObject(m openai.Model) object {
	o := object{"id": m.ID, "object": m.Object}
	if m.JSON.Created.Valid() && m.JSON.OwnedBy.Valid() {
		o["created"], o["owned_by"] = m.Created, m.OwnedBy
	}
	return o
}

func each[T any](list []T, convert func(T) object) (objects []object) {
	for _, item := range list {
		objects = append(objects, convert(item))
	}
	return objects
}
