package search_test

import (
	"fmt"
	"testing"
	"time"

	"dispatchroom/internal/engine"
	rt "dispatchroom/internal/roomtest"
	"dispatchroom/internal/search"
	"dispatchroom/room"
	"dispatchroom/room/audit"
	"dispatchroom/room/terms"
	"dispatchroom/store"
)

func inJob(t *testing.T, r *rt.Room, fn func(*engine.Tx) error) {
	t.Helper()
	rt.Check(t, r.Engine().Job(t.Context(), "a test", store.Unsynced, false, fn))
}

// indexed returns what the index alone has under a query's keys.
func indexed(t *testing.T, r *rt.Room, query string) (seqs string) {
	t.Helper()
	inJob(t, r, func(tx *engine.Tx) error {
		seqs = fmt.Sprint(tx.Search(terms.Parse(query).Keys(), tx.Seq+1, 100))
		return nil
	})
	return seqs
}

func TestWritersFillTheIndexAndPagesMissNothing(t *testing.T) {
	rt.OnBoth(t, func(t *testing.T, r *rt.Room) {
		r.Need("A rare word")
		// More than two batches, and more than PostgreSQL reads in order.
		rt.Check(t, r.Engine().Write(t.Context(), repeat("heartbeat", 2300)))
		for deadline := time.Now().Add(time.Minute); behind(t, r) >= engine.IndexBlock; time.Sleep(10 * time.Millisecond) {
			if time.Now().After(deadline) {
				t.Fatal("nothing filled the index")
			}
		}
		// The pages cross from entries that are read to those that are indexed.
		var all []int64
		for seq := r.Posts(); seq > 3; seq-- {
			all = append(all, seq)
		}
		rt.Equal(t, "the hits", found(t, r, "heartbeat"), fmt.Sprint(all))
		rt.Equal(t, "the oldest post", found(t, r, "rare"), "[3]")
	})
}

func TestABatchIsAddedOnlyIfItStillHolds(t *testing.T) {
	rt.OnBoth(t, func(t *testing.T, r *rt.Room) {
		r.Need("The password is swordfish")
		r.Need("Change the password")
		completeBlock(t, r)
		stale := rt.Must(search.Prepare(t.Context(), r.Engine()))(t)
		rt.Must(r.Owner.Redact(t.Context(), "3"))(t)
		inJob(t, r, stale)
		rt.Equal(t, "the entries that it lacks after a redaction", behind(t, r), r.Posts())

		fresh := rt.Must(search.Prepare(t.Context(), r.Engine()))(t)
		for range 2 {
			inJob(t, r, fresh)
			rt.Equal(t, "the entries that it lacks", behind(t, r), r.Posts()-engine.IndexBlock)
			rt.Equal(t, "the index", indexed(t, r, "swordfish")+indexed(t, r, "password"), "[][4]")
		}
	})
}

func TestARedactionLeavesNoKeyBehind(t *testing.T) {
	rt.OnBoth(t, func(t *testing.T, r *rt.Room) {
		r.Need("The password is swordfish")
		r.Need("Change the password")
		rt.Must(r.Owner.Need(t.Context(), room.NeedRequest{Edit: "3", Text: new("Tell nobody")}))(t)
		index(t, r)
		rt.Equal(t, "the index before", indexed(t, r, "swordfish"), "[5 3]")
		rt.Must(r.Owner.Redact(t.Context(), "3"))(t)
		rt.Equal(t, "the index after", indexed(t, r, "swordfish")+indexed(t, r, "swor")+indexed(t, r, "password")+indexed(t, r, "nobody"), "[][][4][5]")

		rt.Must(r.Rebuild(t.Context(), nil))(t)
		rt.Equal(t, "the index after a rebuild", indexed(t, r, "change"), "[]")
		beforeAndAfterIndexing(t, r, func() { rt.Equal(t, "a search", found(t, r, "password"), "[4]") })
	})
}

func TestVerifyNoticesAnIndexThatLacksAPost(t *testing.T) {
	rt.OnBoth(t, func(t *testing.T, r *rt.Room) {
		r.Need("Add a limiter")
		index(t, r)
		inJob(t, r, func(tx *engine.Tx) error {
			tx.Unindex(3)
			return nil
		})
		_, err := r.VerifyWith(t.Context(), audit.Options{Deep: true})
		rt.Equal(t, "the fault", fmt.Sprint(err), "entry #3: the table search does not follow from the log")
	})
}
