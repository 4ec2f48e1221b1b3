/* The settings: X(name, field, kind, default, forms, help). `forms` is "low..high" for a number,
 * with "/step" where one applies, and "a|b|c" for a choice. After a change, run `make docs`. */
#ifndef ISM_BASE_SETTINGS_TABLE_H
#define ISM_BASE_SETTINGS_TABLE_H

/* clang-format off */
#define ISM_SETTINGS(X) \
    X("SHMEM_SYMMETRIC_SIZE", symmetric_size, size, "", "", \
      "Size of each PE's OpenSHMEM heap. Unset, the heap grows to what the host has") \
    X("SHMEM_VERSION", print_version, present, "", "", \
      "Print the library's version at start") \
    X("SHMEM_INFO", print_info, present, "", "", \
      "Print these settings at start") \
    X("SHMEM_DEBUG", debug, present, "", "", \
      "Log at DEBUG level, and check single-element calls against their allocation too") \
    X("SHMEM_UID_SESSION_ID", session_address, text, "", "", \
      "Address at which PE 0 listens: host:port or [ipv6]:port") \
    X("SHMEM_UID_SOCK_IFNAME", session_interface, text, "", "", \
      "Interfaces on which PE 0 listens when no address is given: names, prefixes or subnets, with ^ before those to leave out") \
    X("SHMEM_INSTANCE_PORT_RANGE", instance_ports, ports, "", "", \
      "CANN instance i listens on the first port plus i") \
    X("SHMEM_LOG_LEVEL", log_level, choice, "", "DEBUG|INFO|WARN|ERROR|FATAL", \
      "Least severe messages to log. Unset: WARN, or what a CANN program asks for") \
    X("SHMEM_LOG_TO_STDOUT", log_to_stdout, switch, "off", "", \
      "Log to standard output instead of standard error") \
    X("SHMEM_LOG_PATH", log_path, text, "", "", \
      "Log to a file in this directory, which others must not be able to write to") \
    X("SHMEM_CYCLE_PROF_PE", profiled_pe, text, "", "", \
      "Number of the PE whose CANN kernels are profiled") \
    X("HCCL_RDMA_TC", traffic_class, advice, "132", "0..255/4", \
      "RoCE traffic class; must match the switch. The default is for CANN and HCCL jobs; others keep UCX's") \
    X("HCCL_RDMA_SL", service_level, advice, "4", "0..7", \
      "RoCE service level; must match the switch. The default is for CANN and HCCL jobs; others keep UCX's") \
    X("HCCL_BUFFSIZE", hccl_buffer_mib, number, "200", "1..1048576", \
      "An HCCL communicator's buffer is twice this many MiB") \
    X("IBV_EXTEND_DRIVERS", verbs_provider, text, "", "", \
      "Verbs provider libraries to load before RDMA devices are opened, separated by colons") \
    X("ISOMEM_PE", pe, number, "", "0..16383", \
      "This PE's number, for a start by hand; needs ISOMEM_NPES and SHMEM_UID_SESSION_ID") \
    X("ISOMEM_NPES", n_pes, number, "", "1..16384", \
      "Number of PEs, for a start by hand. Under any launcher, 1 makes each process a job of its own") \
    X("ISOMEM_PES_PER_HOST", pes_per_host, number, "", "1..16384", \
      "Treat each run of this many PEs as a host, so that one machine exercises the network path") \
    X("ISOMEM_LINKS", links, text, "", "", \
      "Network devices to use, as dev[=weight],... Unset: RDMA devices, else those to the other hosts") \
    X("ISOMEM_GID_INDEX", gid_index, number, "", "0..255", \
      "RoCE GID index. Unset, it is found") \
    X("ISOMEM_REQUIRE_RDMA", require_rdma, switch, "off", "", \
      "Fail rather than fall back to TCP") \
    X("ISOMEM_PORT_RANGE", data_ports, ports, "", "", \
      "TCP ports that the data path may listen on") \
    X("ISOMEM_JOB_KEY", job_key, secret, "", "", \
      "Secret that a PE must prove to join a TCP rendezvous") \
    X("ISOMEM_TLS_CERT", tls_certificate, text, "", "", \
      "This PE's PEM certificate. With the next two, it puts the rendezvous under TLS 1.3") \
    X("ISOMEM_TLS_KEY", tls_key, text, "", "", \
      "PEM private key of that certificate") \
    X("ISOMEM_TLS_CA", tls_authority, text, "", "", \
      "PEM certificates of the authorities that sign the job's PEs") \
    X("ISOMEM_CONNECT_SECONDS", connect_time, seconds, "120", "", \
      "How long PEs wait for each other at start, and the ends of an HCCL channel. 0: for ever, as is the default at start under oshrun") \
    X("ISOMEM_OUTAGE_SECONDS", outage_time, seconds, "30", "", \
      "How long a peer may be out of reach on every link before the job ends. 0: for ever") \
    X("ISOMEM_STALL_SECONDS", stall_time, seconds, "60", "", \
      "Report a wait this long, and go on waiting. 0: never") \
    X("ISOMEM_TIMEOUT_SECONDS", timeout_time, seconds, "0", "", \
      "Report a wait this long, and end the job. 0: never") \
    X("ISOMEM_CHECKS", checks, checks, "on", "", \
      "Check transfers against their allocation, and that PEs call the same collective. warn: report a mistake once for each line, and carry on where that is safe") \
    X("ISOMEM_GLOBALS", globals, choice, "auto", "auto|shared|private", \
      "Whether shmem_init moves the global variables into shared memory. auto: where the program cannot notice") \
    X("ISOMEM_TRACE", trace_file, output, "", "", \
      "Write a timeline of all PEs to this file") \
    X("ISOMEM_IGNORE_RACES", ignored_races, text, "", "", \
      "Races that -fsanitize=shmem is not to report: a list of variables, functions, files and file:line, with wildcards") \
    X("ISOMEM_HCCL_CHIP", hccl_chip, choice, "any", "any|A2|A3|950", \
      "The chip to stand in for: in the SoC name, the cycle counter, and the HCCL engine and protocol pairs") \
    X("ISOMEM_DEVICE_COUNT", device_count, number, "8", "1..16384", \
      "What aclrtGetDeviceCount reports") \
    X("ISOMEM_LAUNCH_BARRIER", launch_barrier, switch, "off", "", \
      "Start each CANN kernel on all PEs together. All PEs must set it, and launch equally many") \
    X("ISOMEM_CC", c_compiler, text, "", "", \
      "Compiler that oshcc runs") \
    X("ISOMEM_CXX", cxx_compiler, text, "", "", \
      "Compiler that oshc++ runs") \
    X("ISOMEM_LAUNCHER", launcher, text, "", "", \
      "Set by oshrun and by init, in a form that may change; not for users")
/* clang-format on */

#endif
