openapi: 3.1.0
info:
  title: trimset
  version: '1'
  description: A gateway between an application and a decision model. It relays each call, gates the answer and records it. A key belongs to one project. x-scope
    names the scope that an operation needs, and an admin key has them all. A path with no route gets a 404 problem, and a method that the path does not take gets
    a 405.
  license: {name: Apache-2.0, identifier: Apache-2.0}
servers: [{url: /}]
security: [{bearer: []}, {header: []}]

components:
  securitySchemes:
    bearer:
      type: http
      scheme: bearer
      description: 'A key: tsp_ (proxy), tsi_ (ingest), tsr_ (review), tsq_ (read) or tsa_ (admin), and 32 letters or digits.'
    header:
      type: apiKey
      in: header
      name: X-Trimset-Key
      description: The same key. It leaves Authorization free for the model's.
  parameters:
    id: {name: id, in: path, required: true, schema: {$ref: '#/components/schemas/uuid'}}
    q:
      name: q
      in: path
      required: true
      schema: {$ref: '#/components/schemas/text'}
      description: A question's name or id.
    cursor:
      name: cursor
      in: query
      schema: {$ref: '#/components/schemas/text'}
      description: The next_cursor of the page before. Lists are newest first.
    limit: {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 100}}
    question:
      name: question
      in: query
      schema: {$ref: '#/components/schemas/text'}
      description: A question's name or id.
    model_served: {name: model_served, in: query, schema: {$ref: '#/components/schemas/model'}}
    external_ref: {name: external_ref, in: query, schema: {$ref: '#/components/schemas/external_ref'}}
    session: {name: session, in: query, schema: {type: string, minLength: 1}, description: A long one finds the hash that the proxy stored for it.}
    trace_id: {name: trace_id, in: query, schema: {type: string, pattern: '^[0-9a-fA-F]{32}$'}}
    tag:
      name: tag
      in: query
      schema: {type: array, maxItems: 20, items: {type: string, pattern: '^[A-Za-z0-9_.-]{1,64}='}}
      description: KEY=VALUE. If it is given several times, all must match.
    from: {name: from, in: query, schema: {$ref: '#/components/schemas/time'}, description: Inclusive.}
    to: {name: to, in: query, schema: {$ref: '#/components/schemas/time'}, description: Exclusive.}
  headers: {Location: {required: true, schema: {type: string, pattern: ^/v1/}}}
  responses:
    Malformed:
      description: The JSON is broken or a parameter is wrong.
      content: {application/problem+json: {schema: {$ref: '#/components/schemas/Problem'}}}
    Unauthorized:
      description: No key, or an unknown or revoked one.
      content: {application/problem+json: {schema: {$ref: '#/components/schemas/Problem'}}}
      headers: {WWW-Authenticate: {required: true, schema: {$ref: '#/components/schemas/text'}}}
    Forbidden:
      description: The key has another scope.
      content: {application/problem+json: {schema: {$ref: '#/components/schemas/Problem'}}}
    NotFound:
      description: The key's project has no such thing.
      content: {application/problem+json: {schema: {$ref: '#/components/schemas/Problem'}}}
    Conflict:
      description: The present state does not allow it.
      content: {application/problem+json: {schema: {$ref: '#/components/schemas/Problem'}}}
    TooLarge:
      description: Over 1 MB, 1,000 items or another stated limit.
      content: {application/problem+json: {schema: {$ref: '#/components/schemas/Problem'}}}
    Invalid:
      description: A member is unknown, missing or out of range.
      content: {application/problem+json: {schema: {$ref: '#/components/schemas/Problem'}}}
    Internal:
      description: A fault in trimset. A change may have been stored.
      content: {application/problem+json: {schema: {$ref: '#/components/schemas/Problem'}}}
    Unavailable:
      description: The database did not answer. A change may have been stored.
      content: {application/problem+json: {schema: {$ref: '#/components/schemas/Problem'}}}
      headers: {Retry-After: {required: true, schema: {$ref: '#/components/schemas/text'}}}
  schemas:
    unknown_model: {type: string, description: "Only on an empty list whose model_served has never answered. It names the models that have."}
    text: {type: string}
    flag: {type: boolean}
    amount: {type: number, minimum: 0}
    days: {type: integer, minimum: 1, maximum: 3650}
    ProblemType:
      type: string
      pattern: ^https://trimset\.dev/problems/(internal|invalid-request|unauthorized|forbidden|not-found|illegal-transition|name-taken|unknown-question|question-hash-mismatch|timestamp-out-of-range|too-large|unavailable)$
    Problem:
      description: RFC 9457. pointer names the member at fault, and errors lists the items of a request that was rejected whole.
      type: object
      additionalProperties: false
      required: [type, title, status, detail]
      properties:
        type: {$ref: '#/components/schemas/ProblemType'}
        title: {$ref: '#/components/schemas/text'}
        status: {type: integer, minimum: 400, maximum: 599}
        detail: {$ref: '#/components/schemas/text'}
        pointer: {$ref: '#/components/schemas/text'}
        errors: {$ref: '#/components/schemas/ItemErrors'}
    ItemErrors:
      type: array
      items:
        type: object
        additionalProperties: false
        required: [index, pointer, type, message]
        properties:
          index: {$ref: '#/components/schemas/count'}
          pointer: {$ref: '#/components/schemas/text'}
          type: {$ref: '#/components/schemas/ProblemType'}
          message: {$ref: '#/components/schemas/text'}
