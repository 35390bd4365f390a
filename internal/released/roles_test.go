package released_test

import (
	"net/url"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
)

func TestAnotherRoleWorksOnAfterTheManualsUpgrade(t *testing.T) {
	t.Parallel()
	keeper := unpack(t, "v1/postgres")
	keeper.Renew()
	address, err := url.Parse(keeper.room)
	check(t, err)
	config, err := pgx.ParseConfig(keeper.room)
	check(t, err)
	schema := pgx.Identifier{"dispatch_" + config.RuntimeParams["room"]}.Sanitize()
	delete(config.RuntimeParams, "room")
	admin, err := pgx.ConnectConfig(t.Context(), config)
	check(t, err)
	defer func() { check(t, admin.Close(t.Context())) }()
	exec := func(statements string) {
		t.Helper()
		_, err := admin.Exec(t.Context(), strings.ReplaceAll(statements, "dispatch_main", schema))
		check(t, err)
	}
	manual, err := os.ReadFile("../../docs/serve.md")
	check(t, err)
	grant := regexp.MustCompile(`GRANT .*;`).FindString(string(manual))

	exec(`CREATE ROLE agents LOGIN PASSWORD 'agents'; GRANT USAGE ON SCHEMA dispatch_main TO agents; ` + grant)
	defer exec(`DROP OWNED BY agents; DROP ROLE agents`)
	address.User = url.UserPassword("agents", "agents")
	agents := keeper.at(keeper.home, address.String())
	agents.refused("role that owns", "migrate")
	keeper.upgrade()
	agents.refused("permission denied", "post", "hunter2", "--as", "owner")
	exec(grant)
	post := strings.Fields(agents.run("post", "hunter2", "--as", "owner"))[0]

	agents.refused("role that owns", "redact", post, "--as", "owner")
	keeper.run("redact", post, "--as", "owner")
}
