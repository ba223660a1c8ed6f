    <coprocs>
   <other_opencl>
      <name>llvmpipe (LLVM 15.0.6, 256 bits)</name>
      <vendor>Mesa/X.org</vendor>
      <vendor_id>0</vendor_id>
      <available>1</available>
      <half_fp_config>0</half_fp_config>
      <single_fp_config>6</single_fp_config>
      <double_fp_config>0</double_fp_config>
      <endian_little>1</endian_little>
      <execution_capabilities>1</execution_capabilities>
      <extensions>cl_khr_byte_addressable_store cl_khr_global_int32_base_atomics cl_khr_global_int32_extended_atomics cl_khr_local_int32_base_atomics cl_khr_local_int32_extended_atomics cl_khr_3d_image_writes</extensions>
      <global_mem_size>2147483648</global_mem_size>
      <local_mem_size>32768</local_mem_size>
      <max_clock_frequency>300</max_clock_frequency>
      <max_compute_units>8</max_compute_units>
      <nv_compute_capability_major>0</nv_compute_capability_major>
      <nv_compute_capability_minor>0</nv_compute_capability_minor>
      <amd_simd_per_compute_unit>0</amd_simd_per_compute_unit>
      <amd_simd_width>0</amd_simd_width>
      <amd_simd_instruction_width>0</amd_simd_instruction_width>
      <opencl_platform_version>OpenCL 3.0 </opencl_platform_version>
      <opencl_device_version>OpenCL 3.0 </opencl_device_version>
      <opencl_driver_version>22.3.6</opencl_driver_version>
      <device_num>0</device_num>
      <peak_flops>2516582400.000000</peak_flops>
      <opencl_available_ram>2147483648.000000</opencl_available_ram>
      <opencl_device_index>0</opencl_device_index>
      <warn_bad_cuda>0</warn_bad_cuda>
   </other_opencl>
<opencl_cpu_prop>
   <platform_vendor>Mesa</platform_vendor>
   <opencl_cpu_info>
      <name>llvmpipe (LLVM 15.0.6, 256 bits)</name>
      <vendor>Mesa/X.org</vendor>
      <vendor_id>0</vendor_id>
      <available>1</available>
      <half_fp_config>6</half_fp_config>
      <single_fp_config>6</single_fp_config>
      <double_fp_config>63</double_fp_config>
      <endian_little>1</endian_little>
      <execution_capabilities>1</execution_capabilities>
      <extensions>cl_khr_byte_addressable_store cl_khr_global_int32_base_atomics cl_khr_global_int32_extended_atomics cl_khr_local_int32_base_atomics cl_khr_local_int32_extended_atomics cl_khr_fp64 cl_khr_fp16 cl_khr_il_program cl_khr_extended_versioning</extensions>
      <global_mem_size>2147483648</global_mem_size>
      <local_mem_size>32768</local_mem_size>
      <max_clock_frequency>300</max_clock_frequency>
      <max_compute_units>8</max_compute_units>
      <nv_compute_capability_major>0</nv_compute_capability_major>
      <nv_compute_capability_minor>0</nv_compute_capability_minor>
      <amd_simd_per_compute_unit>0</amd_simd_per_compute_unit>
      <amd_simd_width>0</amd_simd_width>
      <amd_simd_instruction_width>0</amd_simd_instruction_width>
      <opencl_platform_version>OpenCL 1.1 Mesa 22.3.6</opencl_platform_version>
      <opencl_device_version>OpenCL 1.1 Mesa 22.3.6</opencl_device_version>
      <opencl_driver_version>22.3.6</opencl_driver_version>
   </opencl_cpu_info>
</opencl_cpu_prop>
<warning>NVIDIA: libcuda.so: cannot open shared object file: No such file or directory</warning>
<warning>ATI: libaticalrt.so: cannot open shared object file: No such file or directory</warning>
    </coprocs>
