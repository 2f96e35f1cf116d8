/* A render loop with one slow frame, and two scenes: `render cpu` has many particles to move, and `render
 * gpu` a costly shader. It draws off screen, so it needs no display.
 *
 *   cc -O2 -g -finstrument-functions -Iinclude examples/render.c -o render -lEGL -lOpenGL -lm
 *   cygprof run -o render.dump -- ./render gpu
 *   cygprof-report --view frames render.dump */
#define GL_GLEXT_PROTOTYPES
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GL/glcorearb.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cygprof_gl.h"

enum { FRAMES = 100, DOOR_OPENS = 60, DISK_US = 200000, MOST_PARTICLES = 600000 };

struct scene {
    int particles, side, lights;
};

static const char VERTEX_SHADER[] =
    "#version 330 core\n"
    "void main() { gl_Position = vec4(gl_VertexID % 2 * 4 - 1, gl_VertexID / 2 * 4 - 1, 0, 1); }";

static const char FRAGMENT_SHADER[] =
    "#version 330 core\n"
    "uniform int lights;\n"
    "out vec4 colour;\n"
    "void main() {\n"
    "    colour = vec4(0);\n"
    "    for (int i = 0; i < lights; i++) colour += sin(gl_FragCoord * float(i));\n"
    "}";

float positions[MOST_PARTICLES];
static GLint lights_uniform;

static void add_shader(GLuint program, GLenum kind, const char *source)
{
    GLuint shader = glCreateShader(kind);
    glShaderSource(shader, 1, &source, NULL);
    glCompileShader(shader);
    glAttachShader(program, shader);
}

static void set_up(const struct scene *scene)
{
    EGLDisplay display = eglGetPlatformDisplay(EGL_PLATFORM_SURFACELESS_MESA, EGL_DEFAULT_DISPLAY, NULL);
    const EGLint version[] = {EGL_CONTEXT_MAJOR_VERSION, 3, EGL_CONTEXT_MINOR_VERSION, 3, EGL_NONE};
    eglInitialize(display, NULL, NULL);
    eglBindAPI(EGL_OPENGL_API);
    EGLContext context = eglCreateContext(display, EGL_NO_CONFIG_KHR, EGL_NO_CONTEXT, version);
    if (!context || !eglMakeCurrent(display, EGL_NO_SURFACE, EGL_NO_SURFACE, context)) {
        (void)fputs("render: there is no OpenGL 3.3 through surfaceless EGL\n", stderr);
        exit(1);
    }
    cygprof_gl_context(context, eglGetProcAddress, CYGPROF_GL_STATISTICS);

    GLuint frame, image, vertices, program = glCreateProgram();
    glGenFramebuffers(1, &frame);
    glBindFramebuffer(GL_FRAMEBUFFER, frame);
    glGenRenderbuffers(1, &image);
    glBindRenderbuffer(GL_RENDERBUFFER, image);
    glRenderbufferStorage(GL_RENDERBUFFER, GL_RGBA8, scene->side, scene->side);
    glFramebufferRenderbuffer(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_RENDERBUFFER, image);
    glViewport(0, 0, scene->side, scene->side);
    glGenVertexArrays(1, &vertices);
    glBindVertexArray(vertices);
    add_shader(program, GL_VERTEX_SHADER, VERTEX_SHADER);
    add_shader(program, GL_FRAGMENT_SHADER, FRAGMENT_SHADER);
    glLinkProgram(program);
    glUseProgram(program);
    lights_uniform = glGetUniformLocation(program, "lights");
}

static void move_particles(int count)
{
    for (int i = 0; i < count; i++)
        positions[i] = sinf(positions[i] + (float)i) * expf(-positions[i] * positions[i]);
}

/* As from a slow disk. */
static void load_room(void)
{
    usleep(DISK_US);
}

static void update(const struct scene *scene, int frame)
{
    if (frame == DOOR_OPENS)
        load_room();
    move_particles(scene->particles);
}

static void fill(int lights)
{
    glUniform1i(lights_uniform, lights);
    glDrawArrays(GL_TRIANGLES, 0, 3);
}

static void draw(const struct scene *scene)
{
    CYGPROF_GL_ZONE("scene");
    {
        CYGPROF_GL_ZONE("sky");
        fill(1);
    }
    {
        CYGPROF_GL_ZONE("lighting");
        fill(scene->lights);
    }
}

/* As a window's swap does, this lets the GPU fall one frame behind and no more. */
static void present(void)
{
    static GLsync previous;
    GLsync drawn = glFenceSync(GL_SYNC_GPU_COMMANDS_COMPLETE, 0);
    glFlush();
    if (previous)
        glClientWaitSync(previous, 0, GL_TIMEOUT_IGNORED);
    glDeleteSync(previous);
    previous = drawn;
    CYGPROF_FRAME("render");
}

int main(int argc, char **argv)
{
    static const struct scene crowded = {MOST_PARTICLES, 64, 8}, well_lit = {2000, 256, 30};
    if (argc != 2 || (strcmp(argv[1], "cpu") != 0 && strcmp(argv[1], "gpu") != 0)) {
        (void)fputs("usage: render cpu|gpu\n", stderr);
        return 2;
    }
    const struct scene *scene = strcmp(argv[1], "cpu") == 0 ? &crowded : &well_lit;
    set_up(scene);
    fill(1); /* the driver compiles the shaders at their first use */
    glFinish();
    present();
    for (int frame = 1; frame <= FRAMES; frame++) {
        update(scene, frame);
        draw(scene);
        present();
    }
    cygprof_gl_finish();
    return glGetError() != GL_NO_ERROR;
}
