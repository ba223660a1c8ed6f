<job_desc><task><application>worker</application></task></job_desc>
