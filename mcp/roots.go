package mcp

import (
	"context"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	wire "github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"dispatchroom/room/rules"
	"dispatchroom/room/worktree"
)

// rootsInput names the request for roots among a call's inputs.
const rootsInput = "roots"

// withRoots has a server that was started outside any project look for one among the host's roots.
// Each call asks until one is found, which then stays. For a host that opened with initialize,
// mcp-go turns the question into a roots/list request, and calls again with the answer.
func (l *local) withRoots(next server.ToolHandlerFunc) server.ToolHandlerFunc {
	return func(ctx context.Context, req wire.CallToolRequest) (*wire.CallToolResult, error) {
		if l.cfg.OpenAt == nil || l.root.Load() != nil || !hostHasRoots(ctx) {
			return next(ctx, req)
		}
		if _, asked := req.Params.InputResponses[rootsInput]; !asked {
			return server.NewInputRequestBuilder("").Roots(rootsInput).ToolResult(), nil
		}
		projects := projectsAmong(server.RootsResponse(req.Params.InputResponses, rootsInput))
		if len(projects) > 1 {
			refusal := rules.Refuse(rules.Invalid, "dispatch was started outside any project, and its host has %d open: %.500q.", len(projects), projects[:min(len(projects), 5)]).
				Then("Ask your human to add --room with the right one's directory to this server's arguments.")
			return wire.NewToolResultError(Refuse(refusal).Text), nil
		}
		if len(projects) == 1 {
			l.root.CompareAndSwap(nil, &projects[0])
		}
		return next(ctx, req)
	}
}

// hostHasRoots reads what the host declared: with each request in protocol 2026-07-28, and once before that.
func hostHasRoots(ctx context.Context) bool {
	request := server.RequestProtocolInfoFromContext(ctx)
	if request != nil && request.Modern {
		return request.ClientCapabilities != nil && request.ClientCapabilities.Roots != nil
	}
	session, ok := server.ClientSessionFromContext(ctx).(server.SessionWithClientInfo)
	return ok && session.GetClientCapabilities().Roots != nil
}

// projectsAmong returns the top folders of the projects that hold the roots, each once.
func projectsAmong(list *wire.ListRootsResult) (projects []string) {
	if list == nil {
		return nil
	}
	for _, root := range list.Roots {
		dir := localPath(root.URI)
		if dir == "" {
			continue
		}
		tree, err := worktree.Find(dir)
		if err == nil && !slices.Contains(projects, tree.Root) {
			projects = append(projects, tree.Root)
		}
	}
	return projects
}

// localPath returns the path in a file: URI of this machine, or "".
func localPath(uri string) string {
	u, err := url.Parse(uri)
	if err != nil || u.Scheme != "file" || u.Host != "" && !strings.EqualFold(u.Host, "localhost") {
		return ""
	}
	path := filepath.FromSlash(u.Path)
	if filepath.VolumeName(strings.TrimPrefix(u.Path, "/")) != "" {
		path = strings.TrimPrefix(path, string(filepath.Separator)) // file:///C:/shop
	}
	if !filepath.IsAbs(path) {
		return ""
	}
	return path
}
