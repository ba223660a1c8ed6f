// A libOpenCL.so for the client alone. Beside the real platforms it lists one with two AMD cards, which
// answer every other question as the first real GPU does. No program can compute on them.
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <dlfcn.h>
#include <stdio.h>

#define REAL(name) ((__typeof__(name) *)dlsym(dlopen("libOpenCL.so.1", RTLD_NOW | RTLD_DEEPBIND), #name))

static char platform, cards[2];
static cl_device_id model;

static cl_int answer(const char *text, size_t size, void *value) { return snprintf(value, size, "%s", text) < 0; }

cl_int clGetPlatformIDs(cl_uint most, cl_platform_id *all, cl_uint *count) {
	cl_int error = REAL(clGetPlatformIDs)(most - 1, all, count);
	for (cl_uint i = 0; !error && !model && i < *count; i++) REAL(clGetDeviceIDs)(all[i], CL_DEVICE_TYPE_GPU, 1, &model, NULL);
	if (model) all[(*count)++] = (cl_platform_id)&platform;
	return error;
}

cl_int clGetPlatformInfo(cl_platform_id id, cl_platform_info what, size_t size, void *value, size_t *used) {
	if (id != (cl_platform_id)&platform) return REAL(clGetPlatformInfo)(id, what, size, value, used);
	return answer(what == CL_PLATFORM_VERSION ? "OpenCL 2.1" : "AMD", size, value);
}

cl_int clGetDeviceIDs(cl_platform_id id, cl_device_type type, cl_uint most, cl_device_id *all, cl_uint *count) {
	if (id != (cl_platform_id)&platform) return REAL(clGetDeviceIDs)(id, type, most, all, count);
	if (!(type & CL_DEVICE_TYPE_GPU)) return *count = 0, CL_DEVICE_NOT_FOUND;
	all[0] = (cl_device_id)&cards[0], all[1] = (cl_device_id)&cards[1];
	return *count = 2, CL_SUCCESS;
}

cl_int clGetDeviceInfo(cl_device_id id, cl_device_info what, size_t size, void *value, size_t *used) {
	if (id == (cl_device_id)&cards[0] || id == (cl_device_id)&cards[1]) {
		if (what == CL_DEVICE_VENDOR) return answer("Advanced Micro Devices, Inc.", size, value);
		if (what == CL_DEVICE_NAME) return answer("Stand-in Radeon", size, value);
		id = model;
	}
	return REAL(clGetDeviceInfo)(id, what, size, value, used);
}
