package realclient

import (
	"crypto/md5"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"
)

// download is a file that the project serves. One that has a path is read from there each time, as it may be large.
type download struct {
	File
	md5Sum string
	size   int64
}

func (f File) open() (io.ReadSeekCloser, error) {
	if f.Path == "" {
		return textFile{strings.NewReader(f.Text)}, nil
	}
	return os.Open(f.Path)
}

type textFile struct{ *strings.Reader }

func (textFile) Close() error { return nil }

// stage offers a file under a physical name. Like a real project, it refuses new content for a name that it has.
func (p *Project) stage(physical string, f File) (download, error) {
	content, err := f.open()
	if err != nil {
		return download{}, err
	}
	defer content.Close()
	digest := md5.New()
	size, err := io.Copy(digest, content)
	if err != nil {
		return download{}, err
	}
	staged := download{f, fmt.Sprintf("%x", digest.Sum(nil)), size}
	p.mu.Lock()
	defer p.mu.Unlock()
	if earlier, ok := p.downloads[physical]; ok && earlier.md5Sum != staged.md5Sum {
		return download{}, fmt.Errorf("cannot stage %s: the project has another file of that name", physical)
	}
	p.downloads[physical] = staged
	return staged, nil
}

// stageInput returns the file_info that tells the client where a workunit's file is.
func (p *Project) stageInput(physical string, f File, more ...string) (string, error) {
	staged, err := p.stage(physical, f)
	return element("file_info", unescaped("name", physical), unescaped("url", downloadURL+physical),
		field("md5_cksum", staged.md5Sum), field("nbytes", staged.size), strings.Join(more, "")), err
}

// Downloaded returns the physical names that the client has asked for, in order.
func (p *Project) Downloaded() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.downloaded)
}

func (p *Project) serveDownload(w http.ResponseWriter, r *http.Request) {
	name := r.PathValue("name")
	p.mu.Lock()
	staged, ok := p.downloads[name]
	p.downloaded = append(p.downloaded, name)
	p.mu.Unlock()
	content, err := staged.open()
	if !ok || err != nil {
		p.t.Errorf("the project cannot serve %s (%v)", r.URL, err)
		http.NotFound(w, r)
		return
	}
	defer content.Close()
	http.ServeContent(w, r, "", time.Time{}, content)
}
