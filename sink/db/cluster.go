package db

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"strconv"
	"sync"

	"github.com/ClickHouse/clickhouse-go/v2"
)

// On a cluster every node has two databases. The one that the DSN names has
// Distributed tables under the usual names, so that queries need not know. The
// one with localSuffix has the node's share of the rows. The small tables, and
// the views that read them, are on the first shard alone, which is where the DSN must point.
const localSuffix = "_local"

// ErrCluster means that the cluster's layout, or the setting that names it, has to be changed.
var ErrCluster = errors.New("TRIMSET_CLICKHOUSE_CLUSTER")

var clusterSettings = clickhouse.Settings{
	// An insert is acknowledged once the shards, and most replicas of each, have it.
	"distributed_foreground_insert": 1,
	"insert_quorum":                 "auto",
	// Else it fails for as long as the first replica of a shard has lost its Keeper.
	"distributed_insert_skip_read_only_replicas": 1,
	// Reading from the replica that was written to shows a gateway its own inserts.
	"load_balancing": "in_order",
	// A subquery sees all shards, and is run once.
	"distributed_product_mode":  "global",
	"prefer_global_in_and_join": 1,
	// The conditions of deletions have subqueries.
	"allow_nondeterministic_mutations": 1,
}

type cluster struct {
	name string

	mu    sync.Mutex
	pools map[string]*DB // by database and addresses
}

// OpenCluster is Open for a database that is sharded over a cluster in the
// server's remote_servers. Each node must take the DSN's user and password.
// With no name it is Open.
func OpenCluster(dsn, name string) (*DB, error) {
	if name == "" {
		return Open(dsn)
	}
	if !plainName.MatchString(name) {
		return nil, fmt.Errorf("%w: a name has only letters, digits, _ and -", ErrCluster)
	}
	options, err := parseDSN(dsn)
	if err != nil {
		return nil, err
	}
	maps.Copy(options.Settings, clusterSettings)
	return open(&DB{options: *options, cluster: &cluster{name: name, pools: map[string]*DB{}}})
}

// Close closes every connection.
func (d *DB) Close() error {
	err := d.Conn.Close()
	if c := d.cluster; c != nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		for _, pool := range c.pools {
			err = errors.Join(err, pool.Close())
		}
	}
	return err
}

// A Node is one server of a cluster.
type Node struct {
	Shard uint32 `ch:"shard_num"` // from 1
	Host  string `ch:"host_name"`
	Port  uint16 `ch:"port"`
}

// Addr returns the node's host and port.
func (n Node) Addr() string { return net.JoinHostPort(n.Host, strconv.Itoa(int(n.Port))) }

// Nodes returns the cluster's servers in order, or none if there is no cluster.
func (d *DB) Nodes(ctx context.Context) (nodes []Node, err error) {
	if d.cluster == nil {
		return nil, nil
	}
	server, err := d.pool("", d.options.Protocol, d.options.Addr...) // The database may not be there yet.
	if err == nil {
		err = server.Select(ctx, &nodes, "SELECT shard_num, host_name, port FROM system.clusters WHERE cluster = ? ORDER BY shard_num, replica_num", d.cluster.name)
	}
	if err != nil {
		return nil, fmt.Errorf("list the cluster's nodes: %w", err)
	}
	if len(nodes) == 0 {
		return nil, fmt.Errorf("%w: the server's remote_servers has no cluster %s", ErrCluster, d.cluster.name)
	}
	return nodes, nil
}

// Shards returns a DB for the rows of each shard, in which the sharded tables
// have their usual names. Without a cluster that is d itself.
func (d *DB) Shards(ctx context.Context) ([]*DB, error) {
	return d.parts(ctx, func(a, b Node) bool { return a.Shard == b.Shard })
}

// Replicas is Shards with a DB for each copy.
func (d *DB) Replicas(ctx context.Context) ([]*DB, error) {
	return d.parts(ctx, func(_, _ Node) bool { return false })
}

func (d *DB) parts(ctx context.Context, together func(a, b Node) bool) (parts []*DB, err error) {
	if d.cluster == nil {
		return []*DB{d}, nil
	}
	nodes, err := d.Nodes(ctx)
	var addrs []string
	for i, n := range nodes {
		addrs = append(addrs, n.Addr())
		if i+1 < len(nodes) && together(n, nodes[i+1]) {
			continue
		}
		part, err := d.pool(d.Name()+localSuffix, clickhouse.Native, addrs...)
		if err != nil {
			return nil, err
		}
		parts, addrs = append(parts, part), nil
	}
	return parts, err
}

// pool returns the connections to a database on the first of some servers that answers.
func (d *DB) pool(database string, protocol clickhouse.Protocol, addrs ...string) (*DB, error) {
	c, key := d.cluster, fmt.Sprint(database, protocol, addrs)
	c.mu.Lock()
	defer c.mu.Unlock()
	if pool := c.pools[key]; pool != nil {
		return pool, nil
	}
	o := d.Options()
	o.Auth.Database, o.Protocol, o.Addr, o.ConnOpenStrategy = database, protocol, addrs, clickhouse.ConnOpenInOrder
	pool, err := open(&DB{options: *o})
	if err == nil {
		c.pools[key] = pool
	}
	return pool, err
}
