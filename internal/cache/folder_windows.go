package cache

import (
	"io/fs"
	"os"
	"path/filepath"
	"unsafe"

	"golang.org/x/sys/windows"
)

// FAT leaves a folder's times as they are when a name in it comes or goes.
const folderTimesShowNewNames = false

// folder is a folder's path.
type folder string

// workingFolder takes whole paths as names.
const workingFolder = folder("")

func (f folder) open(name string) (folder, error) { return folder(filepath.Join(string(f), name)), nil }

func (f folder) close() {}

func (f folder) names() ([]string, error) {
	dir, err := os.Open(string(f))
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	return dir.Readdirnames(0)
}

// stamp does not follow a link. It opens the file, since a folder's listing can lag behind a write.
func (f folder) stamp(name string) (stamp, error) {
	return readStamp(filepath.Join(string(f), name), windows.FILE_FLAG_OPEN_REPARSE_POINT)
}

// basicInfo is FILE_BASIC_INFO. Its change time moves with every write, and also when the other times are set.
type basicInfo struct {
	created, accessed, written, changed windows.Filetime
	attributes                          uint32
	_                                   uint32
}

func readStamp(path string, flags uint32) (stamp, error) {
	name, err := windows.UTF16PtrFromString(path)
	if err != nil {
		return stamp{}, err
	}
	const shareAll = windows.FILE_SHARE_READ | windows.FILE_SHARE_WRITE | windows.FILE_SHARE_DELETE
	file, err := windows.CreateFile(name, windows.FILE_READ_ATTRIBUTES, shareAll, nil, windows.OPEN_EXISTING, flags|windows.FILE_FLAG_BACKUP_SEMANTICS, 0)
	if err != nil {
		return stamp{}, err
	}
	defer func() { _ = windows.CloseHandle(file) }()
	var info windows.ByHandleFileInformation
	if err := windows.GetFileInformationByHandle(file, &info); err != nil {
		return stamp{}, err
	}
	var basic basicInfo
	if err := windows.GetFileInformationByHandleEx(file, windows.FileBasicInfo, (*byte)(unsafe.Pointer(&basic)), uint32(unsafe.Sizeof(basic))); err != nil {
		return stamp{}, err
	}
	if basic.changed == (windows.Filetime{}) { // FAT keeps none
		basic.changed = basic.written
	}
	mode := fs.FileMode(0o666)
	if basic.attributes&windows.FILE_ATTRIBUTE_READONLY != 0 {
		mode = 0o444
	}
	if basic.attributes&windows.FILE_ATTRIBUTE_REPARSE_POINT != 0 {
		mode |= fs.ModeIrregular
	} else if basic.attributes&windows.FILE_ATTRIBUTE_DIRECTORY != 0 {
		mode |= fs.ModeDir
	}
	return stamp{
		Inode: uint64(info.FileIndexHigh)<<32 | uint64(info.FileIndexLow), Size: int64(info.FileSizeHigh)<<32 | int64(info.FileSizeLow),
		Modified: basic.written.Nanoseconds(), Changed: basic.changed.Nanoseconds(), Mode: mode,
	}, nil
}
