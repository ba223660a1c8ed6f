// Package rehearse runs "allot rehearse" as an unprivileged user, on a sound job and on jobs with one defect each.
package rehearse
