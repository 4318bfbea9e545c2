paths:
  /sql:
    get:
      operationId: getSQL
      summary: Run the statement in the parameter query
      description: ClickHouse's HTTP interface, read-only, on the views of the key's project. The key may also be sent as the password.
        Other parameters are settings, and param_NAME for the statement's own. Errors are ClickHouse's text.
      x-scope: read
      parameters: [{name: query, in: query, schema: {type: string}}]
      responses: &responses
        '200':
          description: The result, in the format that was asked for.
          content: {'*/*': {schema: {}}}
        default:
          description: An exception, whose code is also in X-ClickHouse-Exception-Code.
          content: {text/plain: {schema: {type: string}}}
    post:
      operationId: postSQL
      summary: Run the statement in the body
      x-scope: read
      requestBody: {content: {text/plain: {schema: {type: string}}}}
      responses: *responses
  /sql/ping:
    get:
      operationId: pingSQL
      summary: Answer a ClickHouse client's ping
      security: []
      responses:
        '200':
          description: Ok.
          content: {text/plain: {schema: {type: string}}}
