// Package wire turns the bytes of a call to a decision model into values: the
// questions that were asked, the probabilities that came back, and the ids and
// hashes that name them. It touches neither network nor disk.
//
// A [Request] and a [Reply] are read in place. Reusing one takes no allocation,
// and what it holds is borrowed from the body that it read.
//
// The package is public API: a program that builds against one release builds
// against every later one.
//
// # Formats
//
// In systemone, questions and answers are objects that are matched by name, and of
// two equal keys the last counts. Yes or no has the type noul, bool or boolean, and
// P(yes) is noul, else probability, else probabilities.true. A question with no
// type is a choice. Probabilities are keyed by option, or by a level's index.
//
// In openai-decisions they are arrays that are matched by position. A predicate's
// answer has probability, the others have probabilities as {value, probability},
// and the type refusal has none.
//
// In sglang the questions are an array of {id, question}, and the answers an object
// by id. Questions that share an id are unusable. P(yes) is probabilities.yes, and
// options are {name, description}.
//
// A body may be in gzip, deflate, br or zstd. Of a multipart request, the part
// named request is the JSON. A reply may be wrapped in result, once or twice.
//
// # Other spellings
//
// These are read where the usual member is absent, and give the same ids:
//
//	the request    inside input, with model outside it
//	the model      the header ai-model-id, or @cf/… at the end of Cloudflare's path
//	type           kind
//	options        criteria as a list
//	P(yes)         probabilities.yes, else value
//	tokens         usage.inputTokens and outputTokens, or prompt_tokens and completion_tokens
//	cached tokens  usage.prompt_tokens_details.cached_tokens, or prompt_eval_cached_count
//	cost           gateway.cost in providerMetadata or provider_metadata, also as a string
//
// # Rounding
//
// A value within 0.001 outside [0, 1] is clamped, and a sum within 0.001 of 1 is
// kept. Otherwise the values are divided by their sum if it is off by at most
// 0.005, or, when all have d decimals, by half a unit of the last for each option,
// up to 0.2. Anything else is invalid. Records and plain lists of probabilities are
// held to 0.001.
//
// # Context and parts
//
// A definition's context holds the top-level members that change what a question
// means, and under assets the SHA-256 of each asset whose name occurs in one of its
// strings. A request with neither gives no context. Counted once for each question,
// it may take 4 MiB.
//
// For a request with parts, {"assets", "parts", "state"} is hashed in place of the
// state. The first has the SHA-256, by name, of each entry of the request's assets
// or images where that is an object. The second has those of a list or a single
// value, and then of the other parts of a multipart body. An entry that names a
// part has the hash of that part's bytes, and any other that of its canonical JSON.
// Of 1,000 parts, 100 may have names, of up to 128 characters.
//
// A file inside a state is hashed with it. In a stored raw state, "…" replaces the
// content of a base64 data URL, and of a PNG, JPEG, GIF, WebP, WAV or PDF in
// base64.
package wire
