paths:
  /sql:
    get:
      operationId: getSQL
      summary: Run the statement in the parameter query
      description: >-
        ClickHouse's HTTP interface, read-only, on the views of the key's project. The key may also be sent as the password. Other parameters are
        settings, and param_NAME for the statement's own. Errors are ClickHouse's text. A query ends when its key is revoked or its caller hangs up,
        and is not logged. It may set output_format_* (but not output_format_schema), format_csv_*, format_tsv_*, format_custom_*,
        bool_*_representation, date_time_*_format, session_timezone, extremes, join_use_nulls, max_result_rows, max_result_bytes,
        result_overflow_mode, log_comment, low_cardinality_allow_in_native_format, enable_http_compression, http_zlib_compression_level,
        network_compression_method, network_zstd_compression_level and http_write_exception_in_output_format. It may lower max_execution_time,
        max_memory_usage, max_threads and max_block_size. In the address, higher limits, readonly, wait_end_of_query and the settings of sessions and
        progress are ignored. Any other setting is refused.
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
