package db

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/ClickHouse/clickhouse-go/v2"
)

// MigrateNodes is Migrate, and also brings up to date the nodes that have joined
// the cluster since. It needs them all to answer.
func (d *DB) MigrateNodes(ctx context.Context) error {
	if d.cluster == nil {
		return d.Migrate(ctx)
	}
	ctx, cancel := context.WithTimeout(ctx, mutationTimeout)
	defer cancel()
	if _, err := d.schemaVersion(ctx); err != nil && code(err) != codeUnknownDatabase {
		return err
	}
	nodes, err := d.Nodes(ctx)
	if err != nil {
		return err
	}
	// The first shard goes last, since gateways take its version for that of all.
	for _, n := range slices.Backward(nodes) {
		alone := !slices.ContainsFunc(nodes, func(other Node) bool { return other != n && other.Shard == n.Shard })
		if err := d.migrateNode(ctx, n, alone); err != nil {
			return fmt.Errorf("%s: %w", n.Addr(), err)
		}
	}
	return d.CheckSchema(ctx)
}

func (d *DB) migrateNode(ctx context.Context, n Node, alone bool) error {
	front, errFront := d.pool(d.Name(), clickhouse.Native, n.Addr())
	local, errLocal := d.pool(d.Name()+localSuffix, clickhouse.Native, n.Addr())
	if err := errors.Join(errFront, errLocal); err != nil {
		return err
	}
	version, _, err := front.recordedVersion(ctx)
	if code(err) == codeUnknownDatabase || err == nil && version == 0 {
		err = errors.Join(local.create(ctx), front.create(ctx))
	}
	if err != nil {
		return err
	}
	at := site{Node: n, cluster: d.cluster.name, database: d.Name(), alone: alone}
	for ; version < len(migrations); version++ {
		for _, s := range migrations[version] {
			if err := s.run(ctx, at, front, local); err != nil && !front.isPast(ctx, version+1) {
				return fmt.Errorf("migrate the schema to version %d: %w", version+1, err)
			}
		}
		if err := front.Exec(ctx, record(version+1, at.cluster)); err != nil {
			return err
		}
	}
	return nil
}

func (s statement) run(ctx context.Context, at site, front, local *DB) error {
	switch {
	case s.local:
		if err := s.create(ctx, at, local); err != nil || !s.hasFront() {
			return err
		}
		return front.Exec(ctx, s.front(at))
	case at.Shard == 1, !s.first:
		return s.create(ctx, at, front)
	}
	return nil
}

// create makes a table replicated unless the server says that it has no Keeper.
func (s statement) create(ctx context.Context, at site, d *DB) error {
	err := d.Exec(ctx, s.replicated(at))
	// A new replica must be made with the columns and indexes that the others have gained by now.
	// The server reads their indexes against its own columns, and so may miss a column before it compares.
	for _, grown := range s.growth() {
		if code(err) == codeOtherColumns || code(err) == codeOtherMetadata || code(err) == codeUnknownColumn {
			err = d.Exec(ctx, grown.replicated(at))
		}
	}
	switch {
	case code(err) != codeNoKeeper:
		return err
	case !at.alone:
		return fmt.Errorf("%w: shard %d has replicas, and no Keeper to keep them alike", ErrCluster, at.Shard)
	}
	return d.Exec(ctx, s.sql)
}
