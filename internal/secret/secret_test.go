package secret

import "testing"

func TestHide(t *testing.T) {
	t.Setenv("SOME_API_KEY", "sk-12345678")
	t.Setenv("OTHER_TOKEN", "sk-12345678-longer")
	t.Setenv("USE_TOKEN", "true")
	t.Setenv("KEYBOARD", "international")
	got := Hide("true: sk-12345678 and sk-12345678-longer, international, postgres://me:hunter2@db/x, http://db:80/a@b")
	if want := "true: [$SOME_API_KEY] and [$OTHER_TOKEN], international, postgres://me:…@db/x, http://db:80/a@b"; got != want {
		t.Errorf("got %s", got)
	}
}
