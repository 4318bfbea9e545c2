// Generate writes the vectors and the examples. With --check it writes nothing,
// and fails if a file differs from what it would write.
//
//	go run ./vectors/generate [--check]
//	go run ./vectors/generate --random 10000 --dir DIR
//
// # The vectors
//
// Each file is {schema: "vectors/1", cases}, and each case has a name. Package gate
// gives the formulas. Compare scalar and probabilities to within 1e-9, and all else
// exactly.
//
//   - canonical.json: input, as JSON text, must give canonical and its sha256. Null
//     means that it is refused.
//   - questions.json: format and questions must give definition, question_id and
//     family_id. A null definition means that the question is unusable.
//   - states.json: secret, project_id and state must give key_b64 and state_hash.
//   - fingerprints.json and etags.json: a policy or a bundle must give its hash,
//     and intact says whether it states that one.
//   - answers.json: format, definition and answer must give probabilities and
//     refusal. Null with no refusal means that the answer is unusable.
//   - replies.json: format and reply must give model, input_tokens, cached_tokens,
//     output_tokens and cost_usd, each null if it is not stated.
//   - gate.json: a call and the name of one of the file's bundles must give result.
//     previous names a bundle to load before it. In a call, default is the caller's
//     default action, and stale says that the bundle is too old.
//
// A question or a state that has a request is to be read from that whole request,
// with parts as the other parts of a multipart body. Such a state also gives
// hashed, the canonical JSON that the hash is of, and the model requested.
//
// The examples follow one refund request. Their ids, hashes and verdict are
// computed, and the labels behind the fit and the policy are made up.
package main
