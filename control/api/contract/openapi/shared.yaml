openapi: 3.1.0
info:
  title: trimset
  version: '1'
  description: >-
    A gateway between an application and a decision model. It relays each call, gates the answer and records it.
    A key belongs to one project. x-scope names the scope that an operation needs, and an admin key has them all.
    A path with no route gets a 404 problem, and a method that the path does not take gets a 405.
  license: {name: Apache-2.0, identifier: Apache-2.0}
servers: [{url: /}]
security: [{bearer: []}, {header: []}]

components:
  securitySchemes:
    bearer: {type: http, scheme: bearer, description: 'A key: tsp_ (proxy), tsi_ (ingest), tsr_ (review) or tsa_ (admin), and 32 letters or digits.'}
    header: {type: apiKey, in: header, name: X-Trimset-Key, description: The same key. It leaves Authorization free for the model's.}

  parameters:
    id: {name: id, in: path, required: true, schema: $uuid}
    q: {name: q, in: path, required: true, schema: $text, description: A question's name or id.}
    cursor: {name: cursor, in: query, schema: $text, description: The next_cursor of the page before. Lists are newest first.}
    limit: {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 100}}
    question: {name: question, in: query, schema: $text, description: A question's name or id.}
    model_served: {name: model_served, in: query, schema: $model}
    from: {name: from, in: query, schema: $time, description: Inclusive.}
    to: {name: to, in: query, schema: $time, description: Exclusive.}

  headers:
    Location: {required: true, schema: {type: string, pattern: ^/v1/}}

  responses:
    Malformed: {description: The JSON is broken or a parameter is wrong., content: &problem {application/problem+json: {schema: $Problem}}}
    Unauthorized: {description: 'No key, or an unknown or revoked one.', content: *problem, headers: {WWW-Authenticate: {required: true, schema: $text}}}
    Forbidden: {description: The key has another scope., content: *problem}
    NotFound: {description: The key's project has no such thing., content: *problem}
    Conflict: {description: The present state does not allow it., content: *problem}
    TooLarge: {description: 'Over 1 MB, 1,000 items or another stated limit.', content: *problem}
    Invalid: {description: 'A member is unknown, missing or out of range.', content: *problem}
    Internal: {description: A fault in trimset. A change may have been stored., content: *problem}
    Unavailable: {description: The database did not answer. A change may have been stored., content: *problem, headers: {Retry-After: {required: true, schema: $text}}}

  schemas:
    text: {type: string}
    flag: {type: boolean}
    amount: {type: number, minimum: 0}
    days: {type: integer, minimum: 1, maximum: 3650}
    ProblemType:
      type: string
      pattern: '^https://trimset\.dev/problems/(internal|invalid-request|unauthorized|forbidden|not-found|illegal-transition|name-taken|unknown-question|question-hash-mismatch|timestamp-out-of-range|too-large|unavailable)$'
    Problem:
      description: RFC 9457. pointer names the member at fault, and errors lists the items of a request that was rejected whole.
      members: {type: $ProblemType, title: $text, status: {type: integer, minimum: 400, maximum: 599}, detail: $text}
      optional: {pointer: $text, errors: $ItemErrors}
    ItemErrors:
      type: array
      items: {members: {index: $count, pointer: $text, type: $ProblemType, message: $text}}
