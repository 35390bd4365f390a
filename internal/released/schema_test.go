package released_test

import (
	"regexp"
	"strings"
	"testing"

	"dispatchroom/internal/pgtest"
	"dispatchroom/store"
)

// layout returns what a database says of a room's tables, indexes and views, without comments and spacing.
func (s *site) layout() []string {
	var all string
	if s.OnPostgres() {
		all = s.rows(
			`SELECT table_name, ordinal_position, column_name, udt_name, collation_name, is_nullable, column_default, ';'
			FROM information_schema.columns WHERE table_schema = current_schema()`,
			`SELECT replace(indexdef, schemaname, ''), ';' FROM pg_indexes WHERE schemaname = current_schema()`,
			`SELECT viewname, definition FROM pg_views WHERE schemaname = current_schema()`)
	} else {
		all = s.rows(`SELECT sql, ';' FROM sqlite_schema WHERE sql IS NOT NULL`)
	}
	all = regexp.MustCompile(`--.*`).ReplaceAllString(all, "")
	return strings.Split(strings.Join(strings.Fields(all), " ")+" ", "; ")
}

// Each released room, once migrated, has the tables of a new one. No migration runs on a room whose version is today's.
func TestTheTablesChangeOnlyWithTheSchemaVersion(t *testing.T) {
	each(t, liveRooms, func(t *testing.T, s *site) {
		s.run("migrate")
		fresh := *s.Fixture
		fresh.Room, fresh.Address = "fresh", "fresh"
		if s.OnPostgres() {
			fresh.Address = pgtest.Room(t)
		}
		today := &site{Fixture: &fresh, t: t, home: s.home, room: fresh.Address}
		today.run("post", "Hello.", "--as", "owner")
		if sameItems(t, "a new room's schema", today.layout(), s.layout()); t.Failed() {
			t.Errorf("a released room does not get these tables: that takes a store.SchemaVersion above %d, and a migration", store.SchemaVersion)
		}
	})
}
