// Package row defines what the gateway stores about a call, and its encoding
// in the spool. It is all that the hot path knows of storage.
//
// # Layouts
//
// A record starts with a byte for its [Kind] and one for that kind's version. Text
// and lists start with their length as a varint, and a field marked ? with a byte
// that says whether it follows. UUIDs have 16 bytes, integers 32 bits, floats 64,
// and times are Unix microseconds in 64.
//
//   - A call, version 2: project, request id, time, format, model requested, model
//     served, latency?, reference, list of tag keys and values, session, trace id,
//     span id, key id, state hash? (32 bytes), raw state, list of decisions.
//     Version 1 lacks the four fields from the session on.
//   - A decision in it: id, question id, family id, type, name, list of
//     probabilities, top probability with its label as JSON?, shadow of?, stage (1
//     byte, from version 2), input tokens?, cached tokens?, output tokens?, cost?,
//     verdict, reason, scalar?, guarantee status, policy version, policy
//     fingerprint, audit (1 byte), action taken, action source.
//   - A definition: project, question id, family id, type, the definition as JSON.
//     It is written about once for each segment, and a call can be stored without
//     it.
//   - A count: project, a random id, time, upstream, calls, failed calls.
//   - A failure: a call's fields up to the key id, then upstream, list of question
//     names, status (16 bits), reason.
package row
