/* oshcc and oshc++: run the compiler with what an OpenSHMEM program needs. */
#include <stdlib.h>

#include "wrapper.h"

#ifdef FOR_CXX
const struct wrapper wrapper = {"oshc++", "OpenSHMEM", "openshmem", "ISOMEM_CXX", "c++"};
#else
const struct wrapper wrapper = {"oshcc", "OpenSHMEM", "openshmem", "ISOMEM_CC", "cc"};
#endif

int main(int argc, char **argv)
{
    start_wrapper(argc, argv);
    const char *const *arguments = (const char *const *)argv + 1;
    const struct compile_request request = read_request(arguments);
    const struct command_line command = compose(&request, arguments);
    const int status = request.show != SHOW_NOTHING ? print_command(&command) : run(&command);
    free(command.words);
    return status;
}
