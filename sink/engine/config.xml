<!-- Written at each start of the engine: edits are lost. -->
<clickhouse>
  <users_config>users.xml</users_config>
  <user_defined_path>./</user_defined_path>
  <timezone>UTC</timezone>
  <!-- Log lines quote queries and rows, so there is no log, and no system log table. -->
  <logger>
    <level>none</level>
  </logger>
  <max_server_memory_usage_to_ram_ratio>0.6</max_server_memory_usage_to_ram_ratio>
  <mark_cache_size>268435456</mark_cache_size>
  <background_schedule_pool_size>16</background_schedule_pool_size>
  <access_control_improvements>
    <select_from_system_db_requires_grant>true</select_from_system_db_requires_grant>
    <select_from_information_schema_requires_grant>true</select_from_information_schema_requires_grant>
    <users_without_row_policies_can_read_rows>true</users_without_row_policies_can_read_rows>
  </access_control_improvements>
</clickhouse>
