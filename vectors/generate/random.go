package main

import (
	"fmt"
	"math/rand/v2"
	"strconv"

	"trimset.dev/trimset/wire"
)

// randomFiles returns the vector files with n seeded cases each. Their results
// are whatever the server's code gives.
func randomFiles(n int) map[string]any {
	d := dice{rand.New(rand.NewPCG(1, uint64(n)))}
	files := map[string]any{"gate": d.gateFile(n)}
	policy, bundle := encode(fraudPolicy()), encode(fraudBundle())
	for name, kind := range map[string]struct {
		count int
		make  func(dice) object
	}{
		"canonical": {n, func(d dice) object { return canonicalCase(d.value(3)) }},
		"states":    {n, func(d dice) object { return stateCase(d.value(3)) }},
		"questions": {n, func(d dice) object { return questionCase(d.asking("q")) }},
		"answers":   {n, dice.answerCase},

		// These differ from canonical JSON only in the members that they leave out.
		"fingerprints": {n / 100, func(d dice) object { return fingerprintCase(d.extend(policy)) }},
		"etags":        {n / 100, func(d dice) object { return etagCase(d.extend(bundle)) }},
	} {
		own, cases := dice{rand.New(rand.NewPCG(uint64(name[0]), uint64(n)))}, make([]object, kind.count)
		for i := range cases {
			cases[i] = named(fmt.Sprint("random ", i), kind.make(own))
		}
		files[name] = vectorFile(cases)
	}
	return files
}

// extend gives a document a member that no reader knows.
func (d dice) extend(document raw) raw {
	return raw(`{"extra":` + d.value(2) + "," + string(document[1:]))
}

// asking returns one question in any format, which is now and then unusable.
func (d dice) asking(name string) asking {
	members := []string{d.member("instructions", pick(d, d.quote(d.text()), d.value(2)))}
	listed, kind := d.texts(2+d.IntN(pick(d, 3, 8, 30))), pick(d, wire.Noul, wire.Choice, wire.Score)
	each := func(write func(text, description string) string) (parts []string) {
		for _, text := range listed {
			parts = append(parts, write(text, pick(d, "null", d.quote(d.text()))))
		}
		return parts
	}
	described := func(key string) string {
		return d.list(each(func(text, description string) string {
			return d.object([]string{d.member(key, d.quote(text)), d.member("description", description)})
		}))
	}
	plain := d.list(each(func(text, _ string) string { return d.quote(text) }))

	if d.oneIn(4) {
		rest := map[wire.Type]string{
			wire.Noul: `"type":"yes_no","yes":` + d.value(1), wire.Choice: `"type":"choice","options":` + described("name"), wire.Score: `"type":"score","levels":` + plain,
		}
		return sglang(d.object([]string{rest[kind], d.member("question", d.quote(d.text())), `"id":"` + name + `"`}))
	}
	if d.oneIn(2) {
		rest := map[wire.Type]string{
			wire.Noul: `"type":"predicate"`, wire.Choice: `"type":"choice","choices":` + described("value"), wire.Score: `"type":"score","levels":` + described("label"),
		}
		return openAI(d.object(append(members, rest[kind], `"name":"`+name+`"`)))
	}
	rest := map[wire.Type]string{
		wire.Noul:   pick(d, `"type":"bool"`, `"kind":"noul"`, `"type":"noul","criteria":{"false":`+d.value(1)+`,"true":`+d.quote(d.text())+`}`),
		wire.Choice: pick(d, `"options":`+plain, `"criteria":`+plain, `"type":"choice","criteria":`+d.object(each(d.member))),
		wire.Score:  `"type":"score","criteria":` + plain,
	}
	return systemOne(name, d.object(append(members, rest[kind])))
}

func (d dice) usable(name string) (asking, *wire.Question) {
	for {
		a := d.asking(name)
		if q := a.question(); q != nil {
			return a, q
		}
	}
}

func (d dice) answerCase() object {
	a, q := d.usable("q")
	p := d.probabilities(q.Len())
	if q.Type() == wire.Noul {
		form := pick(d, `{"type":"noul","noul":%v}`, `{"type":"predicate","probability":%v}`, `{"type":"bool","probabilities":{"true":%v}}`,
			`{"type":"yes_no","probabilities":{"yes":%v}}`, `{"kind":"noul","value":%v}`)
		return answerCase(a, fmt.Sprintf(form, p[0]))
	}
	var parts []string
	for _, i := range d.Perm(len(p)) {
		probability := strconv.FormatFloat(p[i], 'g', -1, 64)
		switch {
		case d.oneIn(200): // left out
		case a.format != wire.OpenAIDecisions:
			parts = append(parts, d.member(q.Label(i).String(), probability))
		default:
			parts = append(parts, `{"value":`+q.Label(i).JSON()+`,"probability":`+probability+`}`)
		}
	}
	probabilities := d.list(parts)
	if a.format != wire.OpenAIDecisions {
		probabilities = d.object(parts)
	}
	return answerCase(a, `{"type":"`+string(q.Type())+`","probabilities":`+probabilities+`}`)
}
