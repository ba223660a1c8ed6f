package boinc

import "golang.org/x/sys/windows"

func makeSegment(name string) ([]byte, error) {
	if _, err := windows.CreateFileMapping(windows.InvalidHandle, nil, windows.PAGE_READWRITE, 0, segmentSize, windows.StringToUTF16Ptr("shm_"+name)); err != nil {
		return nil, err
	}
	return mapSegment(InitData{ShmName: name})
}
