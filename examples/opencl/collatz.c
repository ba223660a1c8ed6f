// Finds the start of the longest Collatz sequence below a limit, on one OpenCL device.
// Usage: collatz VENDOR INDEX LIMIT
#define _GNU_SOURCE
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *source =
	"kernel void count(global uint *steps) {"
	"  uint taken = 0;"
	"  for (ulong n = get_global_id(0); n > 1; taken++) n = n % 2 ? 3 * n + 1 : n / 2;"
	"  steps[get_global_id(0)] = taken;"
	"}";

static void check(cl_int error, const char *what) {
	if (error != CL_SUCCESS) {
		fprintf(stderr, "cannot %s: OpenCL error %d\n", what, error);
		exit(1);
	}
}

// The index counts the GPUs of one platform, and each maker has a platform of its own. So it takes both to name a card.
// An index of -1 says that the task has no card, and then any device will do.
static cl_device_id find_device(const char *vendor, int index) {
	enum { most = 64 };
	cl_platform_id platforms[most];
	cl_uint platform_count = 0;
	check(clGetPlatformIDs(most, platforms, &platform_count), "list the platforms");
	for (cl_uint p = 0; p < platform_count && p < most; p++) {
		cl_device_id devices[most];
		cl_uint count = 0, wanted = index < 0 ? 0 : index;
		cl_device_type type = index < 0 ? CL_DEVICE_TYPE_ALL : CL_DEVICE_TYPE_GPU;
		if (clGetDeviceIDs(platforms[p], type, most, devices, &count) != CL_SUCCESS || wanted >= count || wanted >= most) continue;
		char maker[256] = "";
		clGetDeviceInfo(devices[wanted], CL_DEVICE_VENDOR, sizeof maker, maker, NULL);
		if (strcasestr(maker, vendor) || (strcmp(vendor, "amd") == 0 && strstr(maker, "Advanced Micro Devices"))) return devices[wanted];
	}
	fprintf(stderr, "cannot find OpenCL device %d of the vendor \"%s\"\n", index, vendor);
	exit(1);
}

int main(int argc, char **argv) {
	size_t limit = argc == 4 ? strtoul(argv[3], NULL, 10) : 0;
	if (limit < 2 || limit > 50000000) {
		fprintf(stderr, "usage: collatz VENDOR INDEX LIMIT, with a limit from 2 to 50000000\n");
		return 2;
	}
	cl_device_id device = find_device(argv[1], atoi(argv[2]));
	char name[256] = "";
	check(clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof name, name, NULL), "name the device");

	cl_int error;
	cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &error);
	check(error, "open the device");
	cl_command_queue queue = clCreateCommandQueue(context, device, 0, &error);
	check(error, "make a queue");
	cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, &error);
	check(error, "load the kernel");
	check(clBuildProgram(program, 1, &device, "", NULL, NULL), "compile the kernel");
	cl_kernel kernel = clCreateKernel(program, "count", &error);
	check(error, "find the kernel");

	size_t bytes = limit * sizeof(cl_uint);
	cl_uint *steps = malloc(bytes);
	cl_mem buffer = clCreateBuffer(context, CL_MEM_WRITE_ONLY, bytes, NULL, &error);
	check(steps ? error : CL_OUT_OF_HOST_MEMORY, "get memory");
	check(clSetKernelArg(kernel, 0, sizeof buffer, &buffer), "pass the buffer");
	check(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &limit, NULL, 0, NULL, NULL), "run the kernel");
	check(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, bytes, steps, 0, NULL, NULL), "read the result");

	size_t best = 1;
	for (size_t n = 2; n < limit; n++) {
		if (steps[n] > steps[best]) best = n;
	}
	printf("device: %s\n%zu takes %u steps\n", name, best, steps[best]);
	return 0;
}
