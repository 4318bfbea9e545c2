package dataset

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"trimset.dev/trimset/analytics/dataset/sheet"
)

// The names that pandas, scikit-learn, R, tidymodels, Hugging Face and their users give to columns, folded.
var (
	truthNames = strings.Fields(`label y_true truth true_label true_class ground_truth actual actual_label actual_class
		gold gold_label expected expected_label correct_label y_test`)
	// These are the label only where no column has one of truthNames.
	vagueTruthNames = strings.Fields("labels target y class outcome obs observed true reference")

	pickNames = strings.Fields(`predicted prediction pred y_pred y_hat yhat .pred_class predicted_label predicted_class pred_label pred_class
		prediction_label pick choice top_option top_label answer estimate label`)
	// The probability of the pick, and never that of yes.
	confidenceNames = strings.Fields("confidence conf top_probability top_prob max_prob max_proba max_probability prediction_score")
	// The probability of yes, or of the pick.
	probabilityNames = strings.Fields(`p prob proba probability y_prob y_proba y_probs y_score y_scores y_pred_prob y_pred_proba pred_prob pred_proba
		predict_proba predicted_prob predicted_probability score logit logits`)
	// These may hold the probability of yes too.
	fittedNames = strings.Fields("predicted prediction pred y_pred y_hat yhat .pred .fitted fitted")

	// Numbers from 0 to 1 that are no option, unless a label says so.
	asideNames = strings.Fields(`correct is_correct entropy margin loss weight sample_weight fold id index row .row threshold
		cost cost_usd latency latency_ms latency_s duration session`)

	// What stands before or after an option in the name of its column.
	probabilityAffixes = strings.Fields(`p pr prob probs proba probas probability probabilities pred prediction predicted
		score scores logit logits logprob conf confidence`)
	truthAffixes = strings.Fields("label labels true truth actual target gold is onehot")
)

// The words for yes and no, with those that spreadsheets write in other languages.
var (
	yesWords = strings.Fields("true yes y t 1 wahr vrai verdadero verdadeiro vero waar")
	noWords  = strings.Fields("false no n f 0 falsch faux falso onwaar")
)

var zeroDecimals = regexp.MustCompile(`^(-?\d+)[.,]0+$`)

// plain folds a label, and undoes what one missing value makes pandas do to whole numbers.
func plain(text string) string {
	if strings.HasSuffix(text, "0") && strings.ContainsAny(text, ".,") {
		text = zeroDecimals.ReplaceAllString(text, "$1")
	}
	return sheet.Fold(text)
}

// yesOrNo reads one of yesWords or noWords.
func yesOrNo(text string) (yes, ok bool) {
	text = plain(text)
	yes = slices.Contains(yesWords, text)
	return yes, yes || slices.Contains(noWords, text)
}

func isYesOrNo(text string) bool {
	_, ok := yesOrNo(text)
	return ok
}

// index reads a whole number that is not negative.
func index(text string) (int, bool) {
	n, err := strconv.ParseUint(zeroDecimals.ReplaceAllString(text, "$1"), 10, 16)
	return int(n), err == nil
}

var numberedName = regexp.MustCompile(`^(?i:label_|class_?)?(\d{1,3})$`)

// numbers returns the number of each name, if they are 0, 1, 2 or LABEL_0, LABEL_1, LABEL_2 in some order.
func numbers(names []string) []int { return numbersFrom(0, names) }

// numbersFrom is numbers for names that count from first. The result counts from 0.
func numbersFrom(first int, names []string) []int {
	found := make([]int, 0, len(names))
	for _, name := range names {
		m := numberedName.FindStringSubmatch(name)
		if m == nil {
			return nil
		}
		n, _ := strconv.Atoi(m[1])
		n -= first
		if n < 0 || n >= len(names) || slices.Contains(found, n) {
			return nil
		}
		found = append(found, n)
	}
	return found
}

const joiners = "_.:-( [/"

// An affix is what some columns have before and after the names of their options.
type affix struct{ prefix, suffix string }

// affixesOf returns each way to cut a name at a joiner.
func affixesOf(name string) (all []affix) {
	for i := 1; i < len(name)-1; i++ {
		switch {
		case name[i] == '(' && strings.HasSuffix(name, ")"), name[i] == '[' && strings.HasSuffix(name, "]"):
			all = append(all, affix{name[:i+1], name[len(name)-1:]})
		case strings.IndexByte(joiners, name[i]) >= 0:
			all = append(all, affix{prefix: name[:i+1]}, affix{suffix: name[i:]})
		}
	}
	if stem := strings.TrimRight(name, "0123456789"); stem != name && stem != "" && !slices.Contains(all, affix{prefix: stem}) {
		all = append(all, affix{prefix: stem})
	}
	return all
}

// cut returns the name without a, or "" if it lacks it.
func (a affix) cut(name string) string {
	end := len(name) - len(a.suffix)
	if end <= len(a.prefix) || !strings.EqualFold(name[:len(a.prefix)], a.prefix) || !strings.EqualFold(name[end:], a.suffix) {
		return ""
	}
	return strings.TrimSpace(name[len(a.prefix):end])
}

func (a affix) cutAll(names []string) []string {
	keys := make([]string, len(names))
	for i, name := range names {
		keys[i] = a.cut(name)
	}
	return keys
}

func (a affix) words() []string {
	return strings.FieldsFunc(strings.ToLower(a.prefix+" "+a.suffix), func(r rune) bool { return strings.ContainsRune(joiners+")]", r) })
}

// says reports whether a has one of some words, and no other but those that mean nothing here.
func (a affix) says(words []string) bool {
	rest := slices.DeleteFunc(a.words(), func(w string) bool { return w == "y" || w == "class" || w == "of" })
	return len(rest) > 0 && all(rest, func(w string) bool { return slices.Contains(words, w) })
}

func all[T any](list []T, holds func(T) bool) bool {
	return !slices.ContainsFunc(list, func(item T) bool { return !holds(item) })
}

func keep[T any](list []T, holds func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(list), func(item T) bool { return !holds(item) })
}
