package db

import (
	"context"
	"fmt"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
	"github.com/ClickHouse/clickhouse-go/v2/lib/proto"
)

// oldestServer is the first that has the setting query_plan_join_swap_table.
var oldestServer = proto.Version{Major: 24, Minor: 12}

// ErrOldServer means that the server lacks what the queries use.
var ErrOldServer = fmt.Errorf("trimset needs ClickHouse %d.%d or later", oldestServer.Major, oldestServer.Minor)

// checkServer goes by the handshake, since an old server may refuse every query
// for its settings. The query is there because ServerVersion takes no context.
func checkServer(ctx context.Context, conn driver.Conn) error {
	if err := conn.Exec(ctx, "SELECT 1"); err != nil && code(err) != codeUnknownSetting {
		return fmt.Errorf("reach the server: %w", err)
	}
	server, err := conn.ServerVersion()
	if err != nil {
		return fmt.Errorf("read the server's version: %w", err)
	}
	if !proto.CheckMinVersion(oldestServer, server.Version) {
		return fmt.Errorf("%w, and the server is %s", ErrOldServer, server.Version)
	}
	return nil
}
