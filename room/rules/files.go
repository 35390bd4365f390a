package rules

import (
	"cmp"
	"slices"
	"strings"
)

// A Reservation is the files that the holder of a need is on.
type Reservation struct {
	Need   int64
	Holder string
	Byline string // for whom Holder has it; each is a holder apart
	Paths  []string
}

// Reservation returns the files that the need keeps from others. It has none unless it is in hand.
func (n *Need) Reservation() Reservation {
	if !n.InHand() || n.Holder == "" {
		return Reservation{}
	}
	r := Reservation{Need: n.N, Holder: n.Holder, Paths: n.Paths()}
	if n.Proxy {
		r.Byline = "/" + n.Assignee // never empty, which is the seat's own work
	}
	return r
}

// Territory is the files and folders that holders are on. Letter case is
// ignored, since it is on many file systems.
type Territory struct {
	at    map[string]int64 // the needs, by their paths
	above map[string]int64 // and by the folders that contain those
}

// TerritoryOf returns the territory of some reservations.
func TerritoryOf(reservations []Reservation) Territory {
	t := Territory{map[string]int64{}, map[string]int64{}}
	for _, r := range reservations {
		for _, path := range r.Paths {
			path = strings.ToLower(path)
			t.at[path] = r.Need
			for path != "." {
				path = folderOf(path)
				t.above[path] = r.Need
			}
		}
	}
	return t
}

// OthersTerritory returns the territory of every holder but one seat.
func OthersTerritory(st State, handle string) Territory {
	return TerritoryOf(slices.DeleteFunc(st.Reservations(), func(r Reservation) bool { return r.Holder == handle && r.Byline == "" }))
}

// Overlap returns the number of a need whose files contain, or are contained in, one of the paths, and that path.
func (t Territory) Overlap(paths []string) (int64, string) {
	for _, given := range paths {
		path := strings.ToLower(given)
		n := cmp.Or(t.at[path], t.above[path])
		for n == 0 && path != "." {
			path = folderOf(path)
			n = t.at[path]
		}
		if n != 0 {
			return n, given
		}
	}
	return 0, ""
}

// Clear reports whether none of the paths overlaps the territory.
func (t Territory) Clear(paths []string) bool {
	other, _ := t.Overlap(paths)
	return other == 0
}

func folderOf(path string) string {
	if i := strings.LastIndexByte(path, '/'); i > 0 {
		return path[:i]
	}
	return "."
}
