// Package gate turns a model's answer into an action.
//
// A [Policy] calibrates the probabilities that one model gives for one
// question, and compares the result with thresholds. A [Bundle] publishes a
// project's active policies. [Load] checks a bundle and returns a [Gate],
// whose Decide method gives the verdict on an answer.
//
// A verdict depends on the bundle and the call alone: the package reads no
// clock, disk or network and draws no random number. Deciding never fails,
// blocks or allocates. When no policy applies, the result is a default action
// with the reason.
//
// # Calibration
//
// An answer is divided by its sum, and then mapped. Before a logarithm, p is
// clamped to [0.000001, 0.999999]. Platt and isotonic are for yes or no only.
//
//	identity     p
//	temperature  sigmoid(logit(p) / T) for yes or no, else softmax(ln p / T)
//	platt        1 / (1 + exp(a · logit(p) + b))
//	isotonic     straight lines between 2 to 1,000 points, and flat beyond them
//
// Arithmetic is float64, and exp and ln can differ in the last digit between
// processors, so keep thresholds off values that a map gives exactly. Of options
// that tie for the top, the first wins.
//
// # Segments and audits
//
// A call's tag chooses a segment's rules, and an empty list of rules escalates.
// Values are compared in Unicode NFC, and case counts. Any other value, and a call
// without the tag, gets the rules of the rest.
//
// A decision is audited when the first 8 bytes of the SHA-256 of its id in lower
// case, read big-endian and divided by 2⁶⁴, are below audit_fraction.
//
// # Hashes
//
// Canonical JSON is that of RFC 8785, with strings in Unicode NFC. Hashes are in
// lower-case hex.
//
//	question_id  q_ and the first 32 digits of SHA-256(the canonical definition)
//	fingerprint  sha256: and SHA-256(the canonical policy without fingerprint)
//	etag         SHA-256(the canonical bundle without generated_at and etag)
//	project key  HMAC-SHA-256(TRIMSET_SECRET, the project's id)
//	state_hash   HMAC-SHA-256(the project key, the canonical state)
//
// They detect damage, and are not signatures. A reader ignores members that it does
// not know, and still hashes them. It sets aside a policy that is invalid or fails
// its fingerprint, and keeps the last good one. A wrong etag is only a warning.
package gate
