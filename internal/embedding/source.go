package embedding

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
)

// The names of the tables that can be downloaded, and of doing without one.
const (
	English      = "english"
	Multilingual = "multilingual"
	None         = "none"
)

// MultilingualTokens is the size of the one SentencePiece vocabulary that the judge can read.
const MultilingualTokens = 250002

// A Source says which table to use, and where to get it. The zero value is the English one.
type Source struct {
	// Table is English, Multilingual, None, or else a folder for Load.
	Table string
	// Kind, if set, is English or Multilingual, and what a folder must hold.
	Kind string
	// CacheDir is where downloads are kept: by default "echo" in os.UserCacheDir.
	CacheDir string
	// BaseURL is the hub or a mirror of it: by default https://huggingface.co.
	BaseURL string
	// Progress, if set, is told of the bytes downloaded so far. The count falls back
	// when a file is begun again. It is not called when the cache already has the
	// table.
	Progress func(done, total int64)
}

func (s Source) release() (r release, known bool) {
	r, known = releases[cmp.Or(s.Table, English)]
	return r, known
}

// IsFolder says that the table is in a folder of the user's.
func (s Source) IsFolder() bool {
	_, known := s.release()
	return !known && s.Table != None
}

// ForSearch returns the source of search's table. Search knows meanings in English alone, so beside
// the multilingual table it takes the English one: of a folder, that in the subfolder "english".
func (s Source) ForSearch() Source {
	if s.Table == Multilingual {
		s.Table = English
	} else if within := filepath.Join(s.Table, English); s.IsFolder() && isFile(filepath.Join(within, weightsFile)) {
		s.Table, s.Kind = within, English
	}
	return s
}

func isFile(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// Tables are the judge's table and search's. They are mostly the same, and nil for None.
type Tables struct{ Judge, Search *Table }

// OpenBoth returns the tables of s and of s.ForSearch.
func (s Source) OpenBoth(ctx context.Context) (Tables, error) {
	judge, err := s.Open(ctx)
	other := s.ForSearch()
	if err != nil || other.Table == s.Table {
		return Tables{judge, judge}, err
	}
	search, err := other.Open(ctx)
	return Tables{judge, search}, err
}

// Open returns the table, or nil for None.
func (s Source) Open(ctx context.Context) (*Table, error) {
	if s.Table == None {
		return nil, nil
	}
	dir, err := s.Fetch(ctx)
	if err != nil {
		return nil, err
	}
	table, err := Load(dir)
	switch {
	case err != nil:
		return nil, err
	case s.IsFolder() && s.Kind != "" && table.Kind() != s.Kind:
		return nil, fmt.Errorf("%s holds the %s table, but the %s one is asked for", dir, table.Kind(), s.Kind)
	case table.Kind() == Multilingual && table.vocabulary.size() != MultilingualTokens:
		return nil, fmt.Errorf("the table in %s has a SentencePiece vocabulary of %d tokens: want that of %s",
			dir, table.vocabulary.size(), releases[Multilingual].repository)
	}
	return table, nil
}

// Fetch returns the table's folder, and downloads what is missing or damaged in the
// cache. A file gets its name only once its checksum is right, so any number of
// processes may call Fetch at once.
func (s Source) Fetch(ctx context.Context) (dir string, err error) {
	r, known := s.release()
	if !known {
		return s.Table, nil
	}
	dir, err = r.fetch(ctx, s)
	if err != nil {
		return "", fmt.Errorf("fetch the embedding table of %s: %w", r.repository, err)
	}
	return dir, nil
}

// OnDisk reports whether Fetch would download nothing.
func (s Source) OnDisk() bool {
	r, known := s.release()
	if !known {
		return true
	}
	dir, err := r.dir(s)
	return err == nil && len(r.missingFrom(dir)) == 0
}
