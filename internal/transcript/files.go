package transcript

import (
	"archive/zip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

const zipMagic = "PK\x03\x04"

// A File may be a transcript.
type File struct {
	// Name is its path, which may lead into a zip.
	Name string
	// Size is 0 if it is unknown.
	Size int64
	// Found says that it was in a folder or a zip, among files of other kinds.
	Found bool
	Open  func() (io.ReadCloser, error)
}

// Options fills in what the file's name tells: the record, and that it is a table.
func (f File) Options(given Options) Options {
	stem, extension := splitName(filepath.ToSlash(f.Name))
	if given.Record == "" {
		given.Record = stem
	}
	if given.Format == "" && (extension == ".csv" || extension == ".tsv") {
		given.Format = formatCSV
	}
	return given
}

func splitName(name string) (stem, extension string) {
	name = strings.TrimSuffix(path.Base(name), ".gz")
	return strings.TrimSuffix(name, path.Ext(name)), strings.ToLower(path.Ext(name))
}

// Files returns the file at a path, or those in a folder or a zip that are named as transcripts
// of this format are, by name. It opens no pipe. The caller closes what it returns when it has read them.
func Files(name, format string) ([]File, io.Closer, error) {
	nothing := io.NopCloser(nil)
	info, err := os.Stat(name)
	if err != nil {
		return nil, nil, err
	}
	if info.IsDir() {
		files, err := find(os.DirFS(name), name, format)
		return files, nothing, err
	}
	if info.Mode().IsRegular() {
		// The names in a zip are only shown, so one that leads out of it does no harm.
		if archive, err := zip.OpenReader(name); err == nil || errors.Is(err, zip.ErrInsecurePath) {
			files, err := find(archive, name, format)
			if err != nil {
				return nil, nil, errors.Join(err, archive.Close())
			}
			return files, archive, nil
		}
	}
	return []File{{Name: name, Size: info.Size(), Open: func() (io.ReadCloser, error) { return os.Open(name) }}}, nothing, nil
}

func find(folder fs.FS, name, format string) (files []File, _ error) {
	extensions := []string{".json", ".jsonl", ".ndjson", ".csv", ".tsv"}
	if strings.EqualFold(format, formatText) {
		extensions = []string{".txt"}
	}
	err := fs.WalkDir(folder, ".", func(within string, entry fs.DirEntry, err error) error {
		if err != nil || within == "." {
			return err
		}
		hidden := strings.HasPrefix(entry.Name(), ".") || entry.Name() == "__MACOSX"
		if hidden && entry.IsDir() {
			return fs.SkipDir
		}
		if _, extension := splitName(within); hidden || !slices.Contains(extensions, extension) {
			return nil
		}
		if info, err := fs.Stat(folder, within); err == nil && info.Mode().IsRegular() {
			open := func() (io.ReadCloser, error) { return folder.Open(within) }
			files = append(files, File{Name: filepath.Join(name, within), Size: info.Size(), Found: true, Open: open})
		}
		return nil
	})
	switch _, extension := splitName(name); {
	case err != nil:
		return nil, fmt.Errorf("%s: %w", name, err)
	case len(files) > 0:
		return files, nil
	case extension == ".xlsx" || extension == ".ods":
		return nil, fmt.Errorf("%s is a spreadsheet; save it as CSV in UTF-8", name)
	}
	return nil, fmt.Errorf("%s holds no file that ends in %s", name, strings.Join(extensions, ", "))
}
