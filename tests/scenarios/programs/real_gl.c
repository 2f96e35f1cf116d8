/* GPU zones on Mesa, beside queries of the program's own, in two threads with a context each. It fails if GL
 * has an error or gives a wrong answer. It is C and C++. */
#define GL_GLEXT_PROTOTYPES
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GL/glcorearb.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "cygprof_gl.h"

enum { FRAMES = 12, SIDE = 64 };

static const char *mode;
static EGLDisplay display;

static void require(int condition, const char *what)
{
    if (!condition) {
        (void)fprintf(stderr, "%s\n", what);
        exit(1);
    }
}

static GLuint program_of(const char *vertex, const char *fragment)
{
    GLuint program = glCreateProgram();
    for (int i = 0; i < 2; i++) {
        GLuint shader = glCreateShader(i ? GL_FRAGMENT_SHADER : GL_VERTEX_SHADER);
        glShaderSource(shader, 1, i ? &fragment : &vertex, NULL);
        glCompileShader(shader);
        glAttachShader(program, shader);
    }
    glLinkProgram(program);
    return program;
}

static void set_up(void)
{
    EGLint profile = strcmp(mode, "lists") == 0 ? EGL_CONTEXT_OPENGL_COMPATIBILITY_PROFILE_BIT
                                                : EGL_CONTEXT_OPENGL_CORE_PROFILE_BIT;
    EGLint version[] = {EGL_CONTEXT_MAJOR_VERSION,
                        3,
                        EGL_CONTEXT_MINOR_VERSION,
                        3,
                        EGL_CONTEXT_OPENGL_PROFILE_MASK,
                        profile,
                        EGL_NONE};
    eglBindAPI(EGL_OPENGL_API);
    EGLContext context = eglCreateContext(display, NULL, NULL, version);
    require(context && eglMakeCurrent(display, NULL, NULL, context), "no context");
    cygprof_gl_context(context, eglGetProcAddress, strcmp(mode, "inside") == 0 ? 0 : CYGPROF_GL_STATISTICS);
    GLuint names[3];
    glGenRenderbuffers(1, &names[0]);
    glBindRenderbuffer(GL_RENDERBUFFER, names[0]);
    glRenderbufferStorage(GL_RENDERBUFFER, GL_RGBA8, SIDE, SIDE);
    glGenFramebuffers(1, &names[1]);
    glBindFramebuffer(GL_FRAMEBUFFER, names[1]);
    glFramebufferRenderbuffer(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_RENDERBUFFER, names[0]);
    glGenVertexArrays(1, &names[2]);
    glBindVertexArray(names[2]);
    glViewport(0, 0, SIDE, SIDE);
    glUseProgram(program_of("#version 330\nvoid main() { int i = gl_VertexID % 3;"
                            "gl_Position = vec4(i == 1 ? 3 : -1, i == 2 ? 3 : -1, 0, 1); }",
                            "#version 330\nout vec4 c; void main() { c = sin(gl_FragCoord); }"));
    glEnable(GL_BLEND);
    glBlendFunc(GL_ONE, GL_ONE);
}

static void fill(int times)
{
    glDrawArrays(GL_TRIANGLES, 0, 3 * times);
}

static void draw(GLuint own_query)
{
    CYGPROF_GL_ZONE("scene");
    if (own_query)
        glBeginQuery(GL_VERTICES_SUBMITTED, own_query);
    fill(1);
    {
        CYGPROF_GL_ZONE("light");
        fill(2);
    }
    fill(4);
    {
        CYGPROF_GL_ZONE("heavy");
        fill(200);
    }
    fill(8);
    if (own_query)
        glEndQuery(GL_VERTICES_SUBMITTED);
}

/* The core header has no display lists. */
static void call_zone_in_list(void)
{
    enum { LIST = 1, COMPILE = 0x1300 };
    ((void (*)(GLuint, GLenum))eglGetProcAddress("glNewList"))(LIST, COMPILE);
    {
        CYGPROF_GL_ZONE("in a list");
    }
    eglGetProcAddress("glEndList")();
    CYGPROF_GL_ZONE("call");
    ((void (*)(GLuint))eglGetProcAddress("glCallList"))(LIST);
}

static void *play(void *unused)
{
    set_up();
    for (int i = 0; i < 2 && strcmp(mode, "lists") == 0; i++)
        call_zone_in_list();
    GLuint queries[2], buffer;
    GLint value, is_inside = strcmp(mode, "inside") == 0, is_around = strcmp(mode, "around") == 0;
    glGenQueries(2, queries);
    glGenBuffers(1, &buffer);
    for (int frame = 0; frame < FRAMES; frame++) {
        CYGPROF_FRAME("render");
        glBindBuffer(GL_QUERY_BUFFER, buffer);
        glBeginQuery(GL_SAMPLES_PASSED, queries[0]);
        if (is_around)
            glBeginQuery(GL_VERTICES_SUBMITTED, queries[1]);
        draw(is_inside ? queries[1] : 0);
        if (is_around)
            glEndQuery(GL_VERTICES_SUBMITTED);
        glEndQuery(GL_SAMPLES_PASSED);
        glGetIntegerv(GL_QUERY_BUFFER_BINDING, &value);
        require(value == (GLint)buffer, "the query buffer has changed");
        glBindBuffer(GL_QUERY_BUFFER, 0);
        glGetQueryObjectiv(queries[0], GL_QUERY_RESULT, &value);
        require(value == 215 * SIDE * SIDE, "wrong samples");
        if (is_inside || is_around)
            glGetQueryObjectiv(queries[1], GL_QUERY_RESULT, &value);
        require(!(is_inside || is_around) || value == 215 * 3, "wrong vertices");
        require(glGetError() == GL_NO_ERROR, "an error");
        glEnable(0);
        {
            CYGPROF_GL_ZONE("after an error");
        }
        require(glGetError() == GL_INVALID_ENUM, "the program's error is gone");
    }
    CYGPROF_FRAME("render");
    cygprof_gl_finish();
    require(glGetError() == GL_NO_ERROR, "an error at the end");
    return unused;
}

int main(int argc, char **argv)
{
    pthread_t thread;
    mode = argc > 1 ? argv[1] : "";
    display = eglGetPlatformDisplay(EGL_PLATFORM_SURFACELESS_MESA, NULL, NULL);
    require(eglInitialize(display, NULL, NULL) == EGL_TRUE, "no display");
    require(!pthread_create(&thread, NULL, play, NULL), "no thread");
    play(NULL);
    return pthread_join(thread, NULL);
}
